"""Wires mcp."""

from tamago.app import App


def install(app: App) -> None:
    pass
