"""Keeps a command within its workspace: bubblewrap, Seatbelt, or the container's filter."""
