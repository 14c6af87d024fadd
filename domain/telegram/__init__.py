"""The rules of a Telegram chat."""
