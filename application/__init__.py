"""Ports, the runner and the use cases."""
