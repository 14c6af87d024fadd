"""Where tools act: processes, the shell and files."""
