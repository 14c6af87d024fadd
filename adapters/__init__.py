"""The outside: the event store, model providers, Telegram, the shell, files, the terminal."""
