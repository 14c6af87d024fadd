"""Where a command finds runs: in the log, or in a recording."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, TypeVar

import typer

from tamago.cli.common import reported

if TYPE_CHECKING:
    from tamago.app import App
    from tamago.domain.engine.events import Entry

T = TypeVar("T")

RunId = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's id, the start of one, or `last`.")
]
Source = Annotated[
    Path | None,
    typer.Option("--from", metavar="FILE", help="Read this recording instead of the log."),
]
Channel = Annotated[str | None, typer.Option(help="Only this channel.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Allow risky actions without asking.")]
Current = Annotated[
    bool,
    typer.Option("--current", help="Use today's skills, preferences, agent files and prompts."),
]


class _NoModel:
    """Stands in for the providers, so that their settings need not be valid."""

    async def complete(self, request: object, on_text: object) -> NoReturn:
        raise AssertionError("a command that only reads runs has asked a model")


def open_to_read(folder: str | None = None) -> "App":
    """Opens Tamago for a command that starts no run, in the config folder or another."""
    from tamago.bootstrap import open_app
    from tamago.settings import Settings

    return open_app(Settings.load(config_base=folder), provider=_NoModel())


def with_source(
    source: Path | None, job: Callable[["App"], Awaitable[T]], *, create: bool = False
) -> T:
    """Runs a job on the log, or on a temporary one that holds the recording `source`.

    A missing log is temporary too, unless it is to `create` one.
    """
    import asyncio
    from tempfile import TemporaryDirectory

    from tamago.adapters.recordings.reader import Recording
    from tamago.application.edges import EdgesInMemory
    from tamago.settings import Settings

    async def opened(folder: str | None, recording: Recording | None = None) -> T:
        async with open_to_read(folder) as tamago:
            if recording:
                for entries in recording:
                    tamago.log.append(entries)
                tamago.chats.edges.store = EdgesInMemory(recording.edges)
            return await job(tamago)

    with reported():
        if source is None and (create or not _missing(Settings.load().database)):
            return asyncio.run(opened(None))
        with TemporaryDirectory() as folder:
            return asyncio.run(opened(folder, Recording(source) if source else None))


def _missing(path: Path) -> bool:
    """Tells whether nothing is at a path. What cannot be reached is there, and gives its error."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def entries_of(tamago: "App", run: str) -> list["Entry"]:
    from tamago.domain.history.damage import require_sound

    return require_sound(tamago.log.stream(tamago.runs.find(run).id))


def require_one(names: str, *choices: object) -> None:
    if sum(choice is not None for choice in choices) != 1:
        typer.echo(f"Error: Give exactly one of {names}.", err=True)
        raise typer.Exit(2)


def require_channel(tamago: "App", channel: str) -> None:
    from tamago.domain.channels import checked_channel
    from tamago.domain.errors import TamagoError

    if not tamago.runs.latest(channel=checked_channel(channel), limit=1):
        raise TamagoError(f"Nothing has run in the channel {channel}. `tamago runs` lists runs.")


def file_named(target: str | None) -> Path | None:
    """Gives the path if RUN | FILE names a file. A run's id has only letters and digits."""
    return Path(target) if target and (not target.isalnum() or Path(target).is_file()) else None
