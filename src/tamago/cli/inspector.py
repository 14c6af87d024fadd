"""The inspector commands."""

import typer

app = typer.Typer()
