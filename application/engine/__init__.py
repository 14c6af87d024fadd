"""The engine runs a workflow against the log, and knows no feature."""
