"""Recordings as tests."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from tamago.adapters.recordings.reader import Recording
from tamago.application.history.replay import Swaps, Verdict, replay
from tamago.bootstrap import open_app
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.tool_use import describe
from tamago.domain.engine.events import Entry
from tamago.domain.engine.run_state import RunState
from tamago.domain.history.diffs import diff
from tamago.domain.messages import Request
from tamago.domain.tools import CallTool, ToolReturned
from tamago.settings import Settings
from tamago.testing.fakes import ScriptedModel
from tamago.wiring.history import current_swaps


@dataclass(frozen=True)
class Replayed:
    """A recorded run, as a test looks at it."""

    entries: Sequence[Entry]

    @property
    def status(self) -> str:
        ended = RunState.of(self.entries).ended
        return ended.status if ended else "unfinished"

    @property
    def output(self) -> str:
        ended = RunState.of(self.entries).ended
        return ended.output if ended else ""

    @property
    def requests(self) -> list[Request]:
        return [e.event.request for e in self.entries if isinstance(e.event, AskModel)]

    @property
    def calls(self) -> list[CallTool]:
        return [entry.event for entry in self.entries if isinstance(entry.event, CallTool)]

    @property
    def results(self) -> list[str]:
        """What each tool returned."""
        return [entry.event.text for entry in self.entries if isinstance(entry.event, ToolReturned)]

    @property
    def actions(self) -> list[str]:
        """Each call on a line, such as `bash: ls`."""
        return [describe(call.name, call.arguments) for call in self.calls]


async def replay_file(
    path: str | PathLike[str], *, current: bool = False, **settings: object
) -> list[Replayed]:
    """Replays each run with time frozen at its start. A divergence fails, with its diff.

    The settings, such as `config_base` and `workspace`, say where `current` finds today's files.
    """
    from freezegun import freeze_time

    runs, replayed = list(Recording(Path(path))), []
    async with todays_files(settings) if current else nullcontext() as swaps:
        # pydantic finds `datetime` by identity when it builds a model, so it must keep the real.
        with freeze_time(real_asyncio=True, ignore=["pydantic"]) as frozen:
            for entries in runs:
                frozen.move_to(entries[0].at)
                replayed.append(await _checked(entries, swaps))
    return replayed


def replay_file_now(
    path: str | PathLike[str], *, current: bool = False, **settings: object
) -> list[Replayed]:
    """Does `replay_file`, for tests that are not coroutines."""
    return asyncio.run(replay_file(path, current=current, **settings))


@asynccontextmanager
async def todays_files(settings: dict[str, object]) -> AsyncIterator[Swaps]:
    """Gives the swaps that put today's skills, preferences and agents into a recorded run."""
    async with open_app(Settings.load(**settings), provider=ScriptedModel()) as app:
        yield current_swaps(app, foreign=True)


async def _checked(entries: Sequence[Entry], swaps: Swaps | None) -> Replayed:
    verdict = await replay(entries, swaps)
    if verdict.result in ("diverged", "forgotten"):
        raise AssertionError(explained(verdict))
    return Replayed(entries)


def explained(verdict: Verdict) -> str:
    if not (divergence := verdict.divergence):
        return f"Run {verdict.run} is {verdict.result}."
    heading = f"Run {verdict.run} diverged at {divergence.address} (- recorded, + today):"
    return "\n".join([heading, *diff(divergence.recorded, divergence.today)])
