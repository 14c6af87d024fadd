"""The `usage` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.common import with_app
from tamago.cli.sources import Channel, Json

if TYPE_CHECKING:
    from tamago.app import App
    from tamago.domain.agent.spending import Spent

app = typer.Typer()


@app.command()
def usage(
    days: Annotated[int, typer.Option(help="How many days, today included.")] = 30,
    channel: Channel = None,
    as_json: Json = False,
) -> None:
    """Show tokens, cached share and cost by day, channel and model."""
    from tamago.cli.showing import json_array, table
    from tamago.wiring.usage import budget

    async def job(tamago: "App") -> tuple[list["Spent"], str]:
        return await budget(tamago).spending(days, channel), await budget(tamago).standing()

    rows, today = with_app(job)
    if as_json:
        json_array(map(_fields, rows))
        return
    if rows:
        table(_lines(rows))
        typer.echo()
    typer.echo(today)


def _fields(row: "Spent") -> dict[str, object]:
    spent = row.spending
    return {
        "day": row.day.isoformat(),
        "channel": row.channel,
        "model": row.model,
        "calls": spent.calls,
        "input_tokens": spent.input,
        "cached_tokens": spent.cached,
        "cached_share": round(spent.cached_share, 4),
        "output_tokens": spent.output,
        "cost_usd": None if spent.unpriced and not spent.nanodollars else spent.dollars,
        "unpriced_tokens": spent.unpriced,
    }


def _lines(rows: list["Spent"]) -> list[tuple[str, ...]]:
    from tamago.domain.agent.spending import total

    lines: list[tuple[str, ...]] = []
    for day, channel, model, spent in [*rows, ("Total", "", "", total(rows))]:
        tokens = f"{spent.input:,}", f"{spent.cached_share:.0%}", f"{spent.output:,}"
        lines.append((str(day), channel, model, f"{spent.calls:,}", *tokens, spent.money))
    return [("DAY", "CHANNEL", "MODEL", "CALLS", "INPUT", "CACHED", "OUTPUT", "COST"), *lines]
