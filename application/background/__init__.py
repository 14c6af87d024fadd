"""Listing, reading, stopping and watching background jobs."""
