"""The event log in SQLite, on the eventsourcing library."""
