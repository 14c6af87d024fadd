"""The timetravel commands."""

import typer

app = typer.Typer()
