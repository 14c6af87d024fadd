"""Embedding models, and the file that keeps their vectors."""
