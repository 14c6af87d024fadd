"""The commands that list and cancel schedules."""

from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.common import has_subcommand, with_app
from tamago.cli.sources import Channel, Json

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer(name="schedules")


@app.callback(invoke_without_command=True)
def by_default(context: typer.Context, channel: Channel = None, as_json: Json = False) -> None:
    """List or cancel schedules."""
    if not has_subcommand(context):
        list_(channel, as_json)


@app.command("list")
def list_(channel: Channel = None, as_json: Json = False) -> None:
    """List the schedules, soonest first."""
    from tamago.cli.showing import json_array, say_all
    from tamago.wiring.schedules import timetable

    async def job(tamago: "App") -> None:
        table = timetable(tamago)
        found = await table.listed(channel)
        if as_json:
            json_array(
                each.made.model_dump(include={"id", "job", "text", "when", "zone"})
                | {"channel": each.channel, "due": each.due and each.due.isoformat()}
                for each in found
            )
            return
        lines = (f"{each.channel}  {table.described(each).replace('`', '')}" for each in found)
        say_all(lines, "There are no schedules.")

    with_app(job)


@app.command()
def cancel(id_: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Cancel a schedule."""
    from tamago.wiring.schedules import timetable

    async def job(tamago: "App") -> str:
        table = timetable(tamago)
        schedule = await table.find(id_, None)
        await table.cancel(schedule)
        return schedule.made.id

    typer.echo(f"Cancelled {with_app(job)}.")
