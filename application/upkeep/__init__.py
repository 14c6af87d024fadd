"""Restoring a backup, and the work that a restore holds back."""
