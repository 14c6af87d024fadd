"""Recordings as tests of what today's program does."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from tamago.adapters.recordings.reader import Recording
from tamago.domain.agent.questions import AskPerson
from tamago.domain.history.differences import Difference, Side
from tamago.testing.recorded import Replayed, todays_files
from tamago.world.rerun import Outcome, rerun


@dataclass(frozen=True)
class Rerun(Replayed):
    """A run of today's program, as a test looks at it."""

    side: Side
    differences: Sequence[Difference] = ()
    """From the recorded run."""
    written: Sequence[tuple[str, bytes]] = ()

    @classmethod
    def of(cls, outcome: Outcome) -> Self | None:
        if (today := outcome.today) is None:
            return None
        return cls(today.entries, today, outcome.differences, [*outcome.written.items()])

    @property
    def input(self) -> str:
        """What the user's messages were read as."""
        return self.side.state.started.input if self.side.state.started else ""

    @property
    def waited(self) -> float:
        """The seconds from its last message to its start."""
        return self.side.waited

    @property
    def replies(self) -> list[str]:
        """The texts that the user is sent. Outside a chat that is the output."""
        ended = self.side.state.ended
        shown = [self.output] if ended and ended.unsent is not None else []
        return [part.text for part in self.side.delivered] or shown

    @property
    def questions(self) -> list[str]:
        """What the user is asked on the way, such as for a yes."""
        return [each.event.question for each in self.entries if isinstance(each.event, AskPerson)]

    @property
    def commands(self) -> list[Any]:
        """What the shell is given: each command's `text`, `cwd`, `timeout` and `reach`."""
        return list(self.side.commands.values())

    @property
    def uploads(self) -> list[Any]:
        """The files that the user is sent: each one's `name`, `size` and `caption`."""
        return list(self.side.uploads.values())

    @property
    def formatting(self) -> list[Any]:
        """The formatting of each reply in its front's own terms, such as Telegram's entities."""
        return [json.loads(part.styles) for part in self.side.delivered]

    @property
    def wire(self) -> list[Any]:
        """The body of each request as it goes to the provider."""
        return [json.loads(each.text) for step in self.side.exchanges.values() for each in step]

    @property
    def files(self) -> dict[str, bytes]:
        """What the file tools wrote, by path from the workspace."""
        workspace = self.side.state.started.workspace if self.side.state.started else ""
        return {path.removeprefix(f"{workspace}/"): data for path, data in self.written}


async def rerun_file(
    path: str | PathLike[str], *, current: bool = False, **settings: object
) -> list[Rerun]:
    """Gives today's runs. That they differ from the recorded ones fails nothing by itself.

    The settings, such as `config_base` and `workspace`, say where `current` finds today's files.
    """
    record = Recording(Path(path)).record()
    async with todays_files(settings) if current else nullcontext() as swaps:
        outcomes, _ = await rerun(record, swaps)
    if all(outcome.skipped for outcome in outcomes):
        why = ", ".join(sorted({outcome.skipped for outcome in outcomes}))
        raise AssertionError(f"No run in {path} can be rerun: {why or 'it holds none'}.")
    outcomes = [each for each in outcomes if not each.is_summary] or outcomes
    return [run for run in map(Rerun.of, outcomes) if run]


def rerun_file_now(
    path: str | PathLike[str], *, current: bool = False, **settings: object
) -> list[Rerun]:
    """Does `rerun_file`, for tests that are not coroutines."""
    return asyncio.run(rerun_file(path, current=current, **settings))
