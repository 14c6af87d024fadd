"""The commands that replay, export, fork, evaluate and forget runs."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.common import reported, with_app
from tamago.cli.sources import (
    Channel,
    Current,
    Json,
    Source,
    Yes,
    entries_of,
    file_named,
    require_channel,
    require_one,
    with_source,
)

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer()

OneRun = Annotated[
    str | None, typer.Argument(metavar="[RUN]", help="A run's id, the start of one, or `last`.")
]


@app.command()
def replay(
    target: Annotated[
        str | None, typer.Argument(metavar="[RUN | FILE]", help="A run's id, or a recording.")
    ] = None,
    channel: Channel = None,
    everything: Annotated[bool, typer.Option("--all", help="Every run in the log.")] = False,
    current: Current = False,
) -> None:
    """Run recorded runs again, offline, and compare every request."""
    require_one("RUN, FILE, --channel and --all", target, channel, everything or None)
    import asyncio

    from tamago.adapters.recordings.reader import Recording
    from tamago.cli.history.replaying import replay_all

    file = file_named(target)

    async def job(tamago: "App") -> None:
        from tamago.wiring.history import current_swaps

        swaps = current_swaps(tamago, foreign=bool(file)) if current else None
        if channel is not None:
            require_channel(tamago, channel)
        if file:
            await replay_all(Recording(file), swaps)
        elif target is not None:
            await replay_all([entries_of(tamago, target)], swaps)
        else:
            await replay_all(map(tamago.log.stream, tamago.runs.ids(channel)), swaps)

    if file and not current:
        with reported():
            asyncio.run(replay_all(Recording(file)))
    else:
        with_source(None, job, create=bool(file))


@app.command()
def rerun(
    target: Annotated[
        str | None, typer.Argument(metavar="[RUN | FILE]", help="A run's id, or a recording.")
    ] = None,
    channel: Channel = None,
    current: Current = False,
    update: Annotated[
        bool, typer.Option("--update", help="Put today's runs in the recording, and accept them.")
    ] = False,
    json: Json = False,
) -> None:
    """Put recorded messages through today's whole program, offline, and show what differs."""
    require_one("RUN, FILE and --channel", target, channel)
    import asyncio

    from tamago.adapters.recordings.reader import Recording
    from tamago.cli.history.rerunning import rerun_all
    from tamago.domain.errors import UsageError
    from tamago.wiring.history import current_swaps, record_of

    file = file_named(target)
    show = partial(rerun_all, json=json, update=file if update else None)

    async def job(tamago: "App") -> None:
        if update and not file:
            raise UsageError("--update needs a recording, since the log never changes. Export one.")
        if channel is not None:
            require_channel(tamago, channel)
        if file:
            record = Recording(file).record()
        else:
            ids = tamago.runs.ids(channel) if target is None else [tamago.runs.find(target).id]
            record = record_of(tamago, ids)
        await show(record, current_swaps(tamago, foreign=bool(file)) if current else None)

    if file and not current:
        with reported():
            asyncio.run(show(Recording(file).record(), None))
    else:
        with_source(None, job, create=bool(file))


@app.command()
def export(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write; - is stdout.")
    ],
    run: OneRun = None,
    channel: Channel = None,
    test: Annotated[bool, typer.Option("--test", help="Write a pytest file beside it.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace any file in the way.")] = False,
    source: Source = None,
) -> None:
    """Write runs to a recording that replays and reruns anywhere."""
    require_one("RUN and --channel", run, channel)
    from tamago.cli.history.exporting import export_runs

    async def job(tamago: "App") -> None:
        if channel is not None:
            require_channel(tamago, channel)
        ids = tamago.runs.ids(channel) if run is None else [tamago.runs.find(run).id]
        await export_runs(tamago, list(ids), source, output, test=test, force=force)

    with_source(source, job)


@app.command()
def fork(
    run: Annotated[
        str,
        typer.Argument(metavar="RUN | FILE", help="A run's id, or a recording for its last run."),
    ],
    at: Annotated[
        str, typer.Option(metavar="STEP", help="The first step to take anew: address or number.")
    ],
    model: Annotated[str | None, typer.Option(help="Another provider:model.")] = None,
    current: Current = False,
    text: Annotated[str | None, typer.Option("--input", help="Another input.")] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Work on the real workspace, and not on a copy.")
    ] = False,
    yes: Yes = False,
    source: Source = None,
) -> None:
    """Reuse a run up to a step, and go on as a new run, in a copy of its workspace."""
    from tamago.adapters.providers.presets import split_model
    from tamago.cli.history.forking import follow_anew, origin_of
    from tamago.wiring.history import forks

    async def job(tamago: "App") -> int:
        if model is not None:
            split_model(model)
        entries, foreign = origin_of(tamago, run, source)
        start = await forks(tamago, yes=yes).fork(
            entries, at, model=model, current=current, text=text, live=live, foreign=foreign
        )
        return await follow_anew(tamago, start, entries, foreign=foreign)

    raise typer.Exit(with_app(job))


@app.command("eval")
def evaluate(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Recordings.")
    ] = None,
    channel: Channel = None,
    since: Annotated[
        str | None, typer.Option(metavar="T", help="Only turns since a time, or an age like 7d.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The provider:model to try, instead of the recorded ones.")
    ] = None,
    current: Current = False,
    judge: Annotated[
        str | None, typer.Option(help="A provider:model that rates each changed turn.")
    ] = None,
    repeat: Annotated[int, typer.Option(min=1, max=100, help="Attempts at each turn.")] = 1,
    expect: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What turns must say and call, in YAML.")
    ] = None,
    json: Json = False,
) -> None:
    """Try a model or today's skills on past turns, and touch nothing real."""
    require_one("FILE and a filter (--channel, --since or both)", files or None, channel or since)
    from tamago.adapters.library.expectations import read_expectations
    from tamago.adapters.providers.presets import split_model
    from tamago.application.history.evaluating import Plan
    from tamago.cli.history import evaluating

    async def job(tamago: "App") -> int:
        for name in (name for name in (model, judge) if name is not None):
            split_model(name)
        plan = Plan(model, current, judge, repeat, read_expectations(expect) if expect else ())
        runs = evaluating.chosen_runs(tamago, files or (), channel, since)
        return await evaluating.evaluate(tamago, runs, plan, foreign=bool(files), json=json)

    raise typer.Exit(with_app(job))


@app.command()
def forget(
    run: OneRun = None,
    channel: Annotated[str | None, typer.Option(help="Everything in this channel.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Erase a run or a channel for good, with every quote of it."""
    require_one("RUN and --channel", run, channel)
    from tamago.cli.history.forgetting import confirm_and_erase
    from tamago.wiring.history import forgetting_channel, forgetting_runs

    async def job(tamago: "App") -> None:
        if run is not None:
            confirm_and_erase(forgetting_runs(tamago, [tamago.runs.find(run).id]), yes=yes)
        elif channel is not None:
            confirm_and_erase(forgetting_channel(tamago, channel), yes=yes)
            below = {r.channel for r in tamago.runs.latest() if r.status != "forgotten"}
            for name in sorted(name for name in below if name.startswith(f"{channel}/")):
                typer.echo(f"The channel {name} lies below it, and stays until you forget it too.")

    with_source(None, job)
