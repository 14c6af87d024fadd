"""The memory and schedule commands."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.adapters.terminal.text import printable
from tamago.cli.common import with_app
from tamago.cli.sources import Json

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer()
memory = typer.Typer(help="Search memory, or import records.", no_args_is_help=True)
schedules = typer.Typer()
app.add_typer(memory, name="memory")
app.add_typer(schedules, name="schedules")

Channel = Annotated[str | None, typer.Option(help="Only this channel.", show_default="all")]


@memory.command(context_settings={"ignore_unknown_options": True})
def search(
    query: Annotated[list[str], typer.Argument(help="Words, a question, or dates.")],
    channel: Channel = None,
    limit: Annotated[int, typer.Option(help="The most records to print.")] = 10,
    as_json: Json = False,
) -> None:
    """Print the records that best match, best first."""
    from tamago.application.recall import glimpse
    from tamago.features.memory import search_memory

    async def job(tamago: "App") -> None:
        text = " ".join(query)
        records = await search_memory(tamago, text, channel, limit)
        if as_json:
            typer.echo(json.dumps([record.model_dump() for record in records], indent=2))
            return
        found = ((record, glimpse(record, text, tamago.zone)) for record in records)
        blocks = (f"{m.day}  {r.in_channel}  {r.id}\n{m.input}\n→ {m.output}\n" for r, m in found)
        _print(blocks, "No record matches.")

    with_app(job)


@memory.command("import")
def import_(file: Annotated[Path, typer.Argument(help="JSON Lines, one record a line.")]) -> None:
    """Add records to memory: all of them or none, and none twice."""
    from tamago.domain.errors import TamagoError, UsageError
    from tamago.features.memory import import_memory

    async def job(tamago: "App") -> tuple[int, int]:
        try:
            with file.open(encoding="utf-8-sig") as lines:
                return await import_memory(tamago, lines)
        except OSError as error:
            raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
        except UnicodeError:
            raise TamagoError(f"{file} is not UTF-8. Save it as UTF-8 and try again.") from None
        except TamagoError as error:
            raise TamagoError(printable(f"{file}: {error}")) from None

    new, known = with_app(job)
    rest = f", {known} already there" if known else ""
    typer.echo(f"{new} record{'s' * (new != 1)} imported{rest}")


@schedules.callback(invoke_without_command=True)
def by_default(context: typer.Context, channel: Channel = None, as_json: Json = False) -> None:
    """List or cancel schedules."""
    if context.invoked_subcommand is None:
        list_(channel, as_json)


@schedules.command("list")
def list_(channel: Channel = None, as_json: Json = False) -> None:
    """List the schedules, soonest first."""
    from tamago.features.schedules import timetable

    async def job(tamago: "App") -> None:
        table = timetable(tamago)
        found = await table.listed(channel)
        if as_json:
            rows = [
                each.made.model_dump(include={"id", "job", "text", "when", "zone"})
                | {"channel": each.channel, "due": each.due and each.due.isoformat()}
                for each in found
            ]
            typer.echo(json.dumps(rows, indent=2))
            return
        lines = (f"{each.channel}  {table.described(each).replace('`', '')}" for each in found)
        _print(lines, "There are no schedules.")

    with_app(job)


@schedules.command()
def cancel(id_: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Cancel a schedule."""
    from tamago.features.schedules import timetable

    async def job(tamago: "App") -> str:
        table = timetable(tamago)
        schedule = await table.find(id_, None)
        await table.cancel(schedule)
        return schedule.made.id

    typer.echo(f"Cancelled {with_app(job)}.")


def _print(lines: Iterable[str], otherwise: str) -> None:
    text = "\n".join(lines).rstrip()
    typer.echo(printable(text) or otherwise, err=not text)
