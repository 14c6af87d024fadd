"""Search, lasting facts, undo and schedules."""
