"""Telegram: the Bot API, its message formats, and the poller's health."""
