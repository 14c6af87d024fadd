"""The commands that list, read and stop background jobs."""

from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.common import has_subcommand, with_app
from tamago.cli.sources import Channel, Json

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer(name="jobs")

JobId = Annotated[str, typer.Argument(metavar="ID", help="A job's id, or the end of it.")]


@app.callback(invoke_without_command=True)
def by_default(context: typer.Context, channel: Channel = None, as_json: Json = False) -> None:
    """List, read or stop background jobs."""
    if not has_subcommand(context):
        list_(channel, as_json)


@app.command("list")
def list_(channel: Channel = None, as_json: Json = False) -> None:
    """List the running jobs, and then those that ended last."""
    from tamago.cli.showing import json_array, say_all

    async def show(tamago: "App") -> None:
        found = await tamago.jobs.listed(channel)
        if as_json:
            json_array(
                vars(job)
                | {"started": job.started.isoformat(), "ended": job.ended and job.ended.isoformat()}
                for job in found
            )
            return
        lines = zip(found, tamago.jobs.described(found), strict=True)
        say_all((f"{job.channel}  {line}" for job, line in lines), "There are no jobs.")

    with_app(show)


@app.command()
def read(
    id_: JobId,
    offset: Annotated[int | None, typer.Option(min=0, help="Show a page from this byte.")] = None,
) -> None:
    """Show a job's output so far: its start and end, or a page."""
    from tamago.cli.showing import say

    async def status(tamago: "App") -> str:
        return await tamago.jobs.status(await tamago.jobs.find(id_, None), offset)

    say(with_app(status))


@app.command()
def stop(id_: JobId) -> None:
    """End a job and every process that it started."""
    from tamago.application.background.controls import stop_notice

    async def stopped(tamago: "App") -> str:
        job = await tamago.jobs.find(id_, None)
        return stop_notice(job, await tamago.jobs.stop(job))

    typer.echo(with_app(stopped))
