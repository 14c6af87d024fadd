"""The use cases of a chat, shared by every front."""
