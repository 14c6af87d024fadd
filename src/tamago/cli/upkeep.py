"""The upkeep commands."""

import typer

app = typer.Typer()
