"""The runs commands."""

import typer

app = typer.Typer()
