"""The commands that find and read runs."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tamago.cli.common import has_subcommand, with_app
from tamago.cli.sources import Channel, Json, RunId, Source, Yes, entries_of, with_source

if TYPE_CHECKING:
    from tamago.app import App

LATEST = 20

app = typer.Typer()
runs = typer.Typer(invoke_without_command=True)
app.add_typer(runs, name="runs")

Status = Literal[
    "running", "parked", "waiting", "finished", "limited", "stopped", "failed", "forgotten"
]
_TIME = "A date, a local time such as 2030-01-07T09:30, or an age such as 15m, 2h or 7d."


def _limit(meaning: str) -> object:
    return typer.Option("--limit", "-n", min=1, max=10**9, clamp=True, help=meaning)


@runs.callback()
def find(
    context: typer.Context,
    channel: Channel = None,
    status: Annotated[Status | None, typer.Option(case_sensitive=False)] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=_TIME)] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="As --since.")] = None,
    search: Annotated[
        str | None, typer.Option("--search", "--text", help="Text in the input or the result.")
    ] = None,
    limit: Annotated[int | None, _limit(f"{LATEST}, or all with --json.")] = None,
    json: Json = False,
    source: Source = None,
) -> None:
    """List runs, newest first; show, retry or compare them."""
    if has_subcommand(context):
        return
    from tamago.cli.moments import moment
    from tamago.cli.runs.listing import list_runs
    from tamago.projections.runs import Filter

    async def job(tamago: "App") -> None:
        now = tamago.clock.now().astimezone(tamago.zone)
        wanted = Filter(channel, status, moment(since, now), moment(until, now), search)
        list_runs(tamago, wanted, limit or (None if json else LATEST), json=json)

    with_source(source, job)


@runs.command()
def show(
    run: RunId,
    llm: Annotated[
        bool, typer.Option("--llm", help="Print each request to the model, and its answer.")
    ] = False,
    wire: Annotated[
        bool,
        typer.Option(
            "--wire", help="Print the raw updates, requests, responses and sent messages."
        ),
    ] = False,
    step: Annotated[
        str | None, typer.Option(help="Print this step in full: its address or its number.")
    ] = None,
    json: Json = False,
    source: Source = None,
) -> None:
    """Show a run's steps."""
    from tamago.cli.runs.steps import show_run

    async def job(tamago: "App") -> None:
        show_run(tamago, tamago.runs.find(run), llm=llm, wire=wire, step=step, json=json)

    with_source(source, job)


@runs.command()
def retry(run: RunId, yes: Yes = False) -> None:
    """Run the same input again, with today's files and settings."""
    from tamago.cli.history.forking import follow_anew
    from tamago.wiring.history import forks

    async def job(tamago: "App") -> int:
        entries = entries_of(tamago, run)
        return await follow_anew(tamago, await forks(tamago, yes=yes).retry(entries), entries)

    raise typer.Exit(with_app(job))


@runs.command()
def diff(
    first: Annotated[str, typer.Argument(metavar="A")],
    second: Annotated[str, typer.Argument(metavar="B")],
    source: Source = None,
) -> None:
    """Compare two runs, step by step."""
    from tamago.cli.runs.differences import show_difference

    async def job(tamago: "App") -> None:
        show_difference(entries_of(tamago, first), entries_of(tamago, second))

    with_source(source, job)


@app.command()
def tape(
    channel: Annotated[str, typer.Argument(help="A channel, or sdk/NAME for the SDK's.")] = "cli",
    search: Annotated[str | None, typer.Option(help="Only what holds this text.")] = None,
    limit: Annotated[int | None, _limit("Only the last N entries.")] = None,
    json: Json = False,
    source: Source = None,
) -> None:
    """Read or search a channel's whole conversation, tool calls included."""
    from tamago.cli.runs.tapes import show_tape

    async def job(tamago: "App") -> None:
        show_tape(tamago, channel, search, limit, json=json)

    with_source(source, job)
