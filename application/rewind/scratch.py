"""Writes out the workspace as it was before a step, for running that step again elsewhere."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from tamago.application.rewind.ports import Snapshots
from tamago.domain.engine.events import Entry
from tamago.domain.history.undo import relative, touches_files, workspace_of
from tamago.domain.history.undo_reports import FEW, quoted
from tamago.domain.tools import CallTool

TODAYS = "No snapshot of the workspace at that step is kept, so the copy has today's files."

CopyWorkspace = Callable[[Sequence[Entry], str, Path, str], Awaitable[list[str]]]
"""`copy_before`, with its snapshots given."""


async def copy_before(
    snapshots: Snapshots, run: Sequence[Entry], address: str, into: Path, today: str
) -> list[str]:
    """Fills the empty folder `into`, and gives the notices that the user is owed.

    Only actions change files, so a step has the snapshot that the next action began with, or else
    the one that the last ended with. Without either, the workspace `today` is copied. An empty
    `address` stands for the run's start.
    """
    start = next((n for n, entry in enumerate(run) if entry.address == address), len(run))
    actions = [
        (n, entry)
        for n, entry in enumerate(run)
        if isinstance(entry.event, CallTool) and touches_files(entry.event)
    ]
    following = [entry for n, entry in actions if n >= start]
    for entry in following[:1] or [entry for _, entry in actions[-1:]]:
        where = entry.stream, entry.address, into
        missing = await asyncio.to_thread(snapshots.copy, *where, after=not following)
        if missing is not None:
            return _lacking(missing, workspace_of(run))
    return [TODAYS, *_lacking(await asyncio.to_thread(snapshots.copy_today, today, into), today)]


def _lacking(paths: Sequence[str], workspace: str) -> list[str]:
    if not paths:
        return []
    names = ", ".join(quoted(relative(path, workspace)) for path in paths[:FEW])
    more = f" and {len(paths) - FEW:,} more" if len(paths) > FEW else ""
    return [f"The copy lacks {names}{more}, which the snapshot could not hold."]
