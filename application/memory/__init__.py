"""The use cases of memory: recalling, importing and undoing."""
