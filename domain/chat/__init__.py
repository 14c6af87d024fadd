"""The rules of a chat, whichever front it is on."""
