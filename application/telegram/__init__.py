"""The use cases of a Telegram bot: receive, take turns, show progress, deliver."""
