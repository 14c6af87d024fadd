"""Prints runs, steps and differences. All recorded text is made harmless to a terminal."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

import typer
from pydantic_core import to_json

from tamago.adapters.fronts.terminal.text import printable
from tamago.domain.engine.events import Event
from tamago.domain.history.diffs import diff
from tamago.domain.text import exact

COLOURS = {
    "finished": "green",
    "identical": "green",
    "failed": "red",
    "diverged": "red",
    "running": "cyan",
    "parked": "cyan",
    "waiting": "cyan",
    "limited": "yellow",
    "stopped": "yellow",
    "unfinished": "yellow",
}
_DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


def coloured(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    plain = os.getenv("NO_COLOR") or not (colour or bold)
    return printable(text) if plain else typer.style(printable(text), fg=colour, bold=bold or None)


def say(text: str = "", colour: str | None = None, *, bold: bool = False) -> None:
    typer.echo(coloured(text, colour, bold=bold))


def say_all(lines: Iterable[str], otherwise: str) -> None:
    """Prints the lines, or if there are none, `otherwise` on standard error."""
    text = "\n".join(lines).rstrip()
    typer.echo(printable(text) or otherwise, err=not text)


def local(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"


def table(rows: Sequence[Sequence[str]]) -> None:
    """Prints rows under the first as a heading. On a terminal the last column is cut to fit."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    room = max(shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths), 30)
    for number, (*row, last) in enumerate(cells):
        if sys.stdout.isatty() and len(last) > room:
            last = last[: room - 1] + "…"
        padded = [*(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), last]
        painted = (coloured(cell, COLOURS.get(cell.strip()), bold=not number) for cell in padded)
        typer.echo("  ".join(painted).rstrip())


def json_array(items: Iterable[object]) -> None:
    """Prints a JSON array, one item to a line, as they come."""
    before = b"[\n"
    for item in items:
        sys.stdout.buffer.write(before + as_json(item))
        before = b",\n"
    sys.stdout.buffer.write(b"[]\n" if before == b"[\n" else b"\n]\n")


def as_json(item: object, indent: int | None = None) -> bytes:
    return to_json(item, indent=indent, bytes_mode="base64", ensure_ascii=True)


def show_diff(before: Event | None, after: Event | None) -> None:
    show_lines(diff(before, after))


def show_lines(lines: Iterable[str]) -> None:
    # Spelled out, since two requests may differ in nothing but an invisible character.
    for line in lines:
        say(exact(line), _DIFF_COLOURS.get(line[0]))
