"""The web chat. Only `front.py` is imported by a process that serves no page."""
