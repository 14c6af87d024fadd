"""Watches what calls do with files: which came from outside, and which instruct the model."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from tamago.application.chat.attachments import FOLDER as RECEIVED
from tamago.application.engine.run import Performer, Run
from tamago.application.engine.store import Store
from tamago.application.guards.exposures import Exposures
from tamago.domain.agent.approval import assessment_of
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.engine.events import Event
from tamago.domain.guards.events import OutsideWrote
from tamago.domain.guards.exposure import COMMANDS, FILE_READERS, FILE_WRITERS, QUIET
from tamago.domain.text import code
from tamago.domain.tools import CallTool, ToolReturned

TICK = 10_000_000
"""The nanoseconds by which a file's time may trail the clock."""

BACKGROUND = 3600 * 10**9
"""For how long a background command with the network is taken to be writing."""

MOST_WORDS = 100
MOST_NAMED = 10

_WORD = re.compile(r"""[^\s;|&<>()'"`=]+""")


class Stamps(Protocol):
    """The times at which files last changed, in nanoseconds, by path."""

    def now(self) -> int: ...

    def of(self, names: Iterable[str], folder: str, workspace: str) -> dict[str, int]:
        """Gives those of the names that exist, as seen from a folder, by their real paths."""

    def of_instructions(self, workspace: str) -> dict[str, int]:
        """Gives the skills, the preferences and the workspace's AGENTS.md."""

    def of_code(self, command: str, workspace: str) -> set[int]:
        """Gives the times of the files that tools can write and this command could run. Blocks."""


@dataclass(eq=False, repr=False)
class FileWatch:
    """Stands around the performer of tool calls. `from_outside` looks up times, and blocks."""

    store: Store
    exposures: Exposures
    stamps: Stamps
    from_outside: Callable[[Iterable[int]], bool]

    async def call(
        self, perform: Performer[CallTool], call: CallTool, run: Run, address: str
    ) -> Event:
        auto, workspace = run.started.approval == "auto", run.started.workspace
        outside = auto and await self._reads_outside(call, run)
        if call.only_reads or call.name in QUIET - FILE_WRITERS:
            return _marked(await perform(call, run, address), outside=outside)
        marks = auto and bool(outside or (await self.exposures.of(run)).outside)
        first, before = self.stamps.now() - TICK, self.stamps.of_instructions(workspace)
        try:
            result = await perform(call, run, address)
        finally:
            if marks:
                last = self.stamps.now() + BACKGROUND * _goes_on_downloading(call, run, address)
                run.record(OutsideWrote(first=first, last=last))
        lasting = _changes(before, self.stamps.of_instructions(workspace))
        return _marked(result, outside=outside, lasting=lasting)

    async def _reads_outside(self, call: CallTool, run: Run) -> bool:
        """Tells whether a call reads a file from outside. A command must name that file."""
        arguments, workspace = arguments_in(call.arguments), run.started.workspace
        if call.name in FILE_READERS:
            names = [str(arguments.get("path"))]
        elif call.name in COMMANDS:
            words = _WORD.findall(str(arguments.get("command")))[:MOST_WORDS]
            # A pattern stands for its folder.
            names = [re.sub(r"[^/]*[*?].*", ".", word) for word in words]
        else:
            return False
        stamps = self.stamps.of(names, str(arguments.get("cwd") or ""), workspace)
        if any(f"{path}/".startswith(f"{workspace}/{RECEIVED}/") for path in stamps):
            return True
        return bool(stamps) and await self.store.do_inline(
            lambda: self.from_outside(stamps.values())
        )


def _goes_on_downloading(call: CallTool, run: Run, address: str) -> bool:
    background = call.name in COMMANDS and arguments_in(call.arguments).get("background")
    return bool(background) and assessment_of(run.entries, address).reach != "offline"


def _changes(before: dict[str, int], after: dict[str, int]) -> tuple[str, ...]:
    paths = sorted(path for path in before | after if before.get(path) != after.get(path))
    lines = [
        f"{'Changed' if p in after else 'Removed'} my instructions in {code(p)}." for p in paths
    ]
    more = len(lines) - MOST_NAMED
    return (*lines[:MOST_NAMED], *[f"Changed {more} more such files."] * (more > 0))


def _marked(result: Event, *, outside: bool, lasting: tuple[str, ...] = ()) -> Event:
    if not isinstance(result, ToolReturned):
        return result
    return result.but(outside=outside, lasting=result.lasting + lasting)
