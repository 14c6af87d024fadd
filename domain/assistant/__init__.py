"""Lasting facts, undo, schedules and spending."""
