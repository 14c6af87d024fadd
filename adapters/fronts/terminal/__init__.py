"""The terminal: what a run shows there, and the chat."""
