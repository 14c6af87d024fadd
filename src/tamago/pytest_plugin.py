"""Fixtures for pytest, which loads this module in every run. So Tamago is imported on first use."""
