"""Reading recorded runs: their steps, how they differ, and what quotes what."""
