"""The model loop: its setup, its messages, and how it asks a model and uses tools."""
