"""The projects commands."""

import typer

app = typer.Typer()
