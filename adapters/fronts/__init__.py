"""Fronts are the places where people chat with Tamago."""
