"""Fetching from the web, behind a guard on addresses."""
