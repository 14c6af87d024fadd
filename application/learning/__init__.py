"""Learning skills and preferences, each with the owner's yes."""
