"""The read-only web inspector."""
