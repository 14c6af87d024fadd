"""The commands that search memory and import records."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.common import with_app
from tamago.cli.sources import Channel, Json

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer(name="memory", help="Search memory, or import records.", no_args_is_help=True)


@app.command(context_settings={"ignore_unknown_options": True})
def search(
    query: Annotated[list[str], typer.Argument(help="Words, a question, or dates.")],
    channel: Channel = None,
    limit: Annotated[int, typer.Option(help="The most records to print.")] = 10,
    as_json: Json = False,
) -> None:
    """Print the records that best match, best first."""
    from tamago.application.memory.recall import glimpse
    from tamago.application.memory.search import source_line
    from tamago.cli.showing import json_array, say_all
    from tamago.wiring.memory import search_memory

    async def job(tamago: "App") -> None:
        text = " ".join(query)
        records = await search_memory(tamago, text, channel, limit)
        if as_json:
            json_array(records)
            return
        found = ((record, glimpse(record, text, tamago.zone)) for record in records)
        blocks = (
            f"{m.day}  {r.in_channel}  {r.id}\n{m.input}\n{source_line(r)}→ {m.output}\n"
            for r, m in found
        )
        say_all(blocks, "No record matches.")

    with_app(job)


@app.command("import")
def import_(file: Annotated[Path, typer.Argument(help="JSON Lines, one record a line.")]) -> None:
    """Add records to memory: all of them or none, and none twice."""
    from tamago.adapters.encodings import decoded
    from tamago.domain.errors import TamagoError, UsageError
    from tamago.wiring.memory import import_memory

    async def job(tamago: "App") -> None:
        try:
            lines = io.StringIO(decoded(file.read_bytes()), newline=None)
            new, known = await import_memory(tamago, lines)
        except OSError as error:
            raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
        except TamagoError as error:
            raise TamagoError(f"{file}: {error}") from None
        rest = f", {known} already there" if known else ""
        typer.echo(f"{new} record{'s' * (new != 1)} imported{rest}")
        if tamago.embeddings:
            typer.echo("Embedding them. If you interrupt this, `serve` does the rest.", err=True)
            try:
                await tamago.embeddings.build()
            except TamagoError as error:
                typer.echo(tamago.redactor.text(f"They have no embeddings yet. {error}"), err=True)

    with_app(job)


@app.command()
def embed() -> None:
    """Embed now the records that have no embeddings yet."""
    from tamago.domain.errors import UsageError

    async def job(tamago: "App") -> int:
        if not tamago.embeddings:
            raise UsageError("Set TAMAGO_EMBEDDING_MODEL first.")
        return await tamago.embeddings.build()

    count = with_app(job)
    typer.echo(f"{count} record{'s' * (count != 1)} embedded")
