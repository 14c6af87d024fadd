"""Read models on SQLAlchemy Core. Any of them can be dropped and rebuilt from the log."""
