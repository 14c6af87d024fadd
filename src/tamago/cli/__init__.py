"""The command line. Its modules import the engine inside commands, so that `--help` is quick."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from tamago.adapters.process_hardening import conceal
from tamago.cli import (
    chat,
    grants,
    history,
    jobs,
    memory,
    projects,
    restore,
    runs,
    schedules,
    serve,
    setup,
    skills,
    ui,
    upkeep,
    usage,
)

app = typer.Typer(
    help="A personal agent that loses no message, never runs a command twice, and replays exactly.",
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for area in (
    setup,
    chat,
    serve,
    projects,
    runs,
    history,
    ui,
    memory,
    skills,
    schedules,
    jobs,
    grants,
    usage,
    upkeep,
    restore,
):
    app.add_typer(area.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"tamago {version('tamago')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(*command: str) -> None:
    conceal()
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # Closed by the caller. Left so, its descriptor would go to the next file opened.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    arguments = [*command, *sys.argv[1:]]
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    to_chat = not arguments or arguments[0].startswith(("--channel", "--yes", "-y"))
    # Loading makes many objects and no garbage, and a last collection would only delay the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Or the help of `tamad` would show `tamad run`, which is no command.
    app(["chat", *arguments] if to_chat else arguments, prog_name="tamago")


def tamad() -> None:
    """Is `tamago run`, under the name of tama's runtime."""
    main("run")
