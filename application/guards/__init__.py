"""Applies the guards to live runs, and keeps the grants that answer for the owner."""
