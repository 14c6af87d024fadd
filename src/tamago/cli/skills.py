"""The commands that list, add and take back skills."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.adapters.fronts.terminal.text import printable
from tamago.cli.common import has_subcommand, with_app

if TYPE_CHECKING:
    from tamago.app import App
    from tamago.domain.learning import LibraryChanged

app = typer.Typer(name="skills")

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Accept the change without being asked.")]


@app.callback(invoke_without_command=True)
def by_default(context: typer.Context) -> None:
    """List, add or take back skills and learned preferences."""
    if not has_subcommand(context):
        list_()


@app.command("list")
def list_() -> None:
    """List the skills that load on demand, and the learned preferences."""
    from tamago.wiring.learning import library

    typer.echo(printable(with_app(lambda tamago: library(tamago).listed())))


@app.command()
def add(
    source: Annotated[str, typer.Argument(help="A git URL or a folder.")],
    name: Annotated[str, typer.Argument(help="Which skill, if the source has several.")] = "",
    yes: Yes = False,
) -> None:
    """Show a published skill, and install it if you accept."""
    _change(["add", source, name], yes=yes)


@app.command()
def undo(name: str, yes: Yes = False) -> None:
    """Take back the latest change to a skill or a preference."""
    _change(["undo", name], yes=yes)


@app.command()
def remove(name: str, yes: Yes = False) -> None:
    """Remove a skill or a learned preference. `undo` brings it back."""
    _change(["remove", name], yes=yes)


def _change(words: list[str], *, yes: bool) -> None:
    from tamago.application.learning.command import proposal, question
    from tamago.domain.learning import MOST_BYTES, shown
    from tamago.domain.text import exact
    from tamago.wiring.learning import library

    async def proposed(tamago: "App") -> "LibraryChanged":
        return await proposal(library(tamago), words, str(Path.cwd()))

    change = with_app(proposed)
    typer.echo(exact(shown(change, room=2 * MOST_BYTES)))
    if not (yes or (sys.stdin.isatty() and typer.confirm(exact(question(words[0], change))))):
        advice = "" if sys.stdin.isatty() else " --yes accepts it."
        typer.echo(f"Nothing was changed.{advice}", err=True)
        raise typer.Exit(1)
    done = with_app(lambda tamago: library(tamago).accept(change))
    typer.echo(printable(done.replace("`,skills ", "`tamago skills ")))
