"""The command line. Its modules import the engine inside commands, so that `--help` is quick."""

import sys

import typer

from tamago.cli import chat, inspector, memory, projects, runs, serve, timetravel, upkeep

app = typer.Typer(
    help="A personal agent that loses no message, never runs a command twice, and replays exactly.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for area in (chat, serve, projects, runs, timetravel, inspector, memory, upkeep):
    app.add_typer(area.app)


def main() -> None:
    app(sys.argv[1:] or ["chat"])
