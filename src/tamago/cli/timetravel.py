"""The commands that replay, export, fork and forget runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.common import reported, with_app
from tamago.cli.sources import Channel, Current, entries_of, require_channel, require_one

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer()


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
    from tamago.cli.replaying import replay_all

    file = Path(target) if target and (not target.isalnum() or Path(target).is_file()) else None

    async def job(tamago: "App") -> None:
        from tamago.current import current_swaps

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
        with_app(job)
