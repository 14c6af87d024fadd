"""Recordings: runs in a JSON Lines file that needs nothing else to be replayed."""
