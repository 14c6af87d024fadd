"""Takes back the changes that a turn made to files, or makes them again, and says what it did."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tamago.application.background.jobs import LISTED, BackgroundJobs
from tamago.application.engine.run import Run
from tamago.application.rewind.ports import Observed, Snapshots
from tamago.application.rewind.repositories import check_repositories
from tamago.domain.engine.events import Entry
from tamago.domain.errors import Failed
from tamago.domain.history.changes import Change
from tamago.domain.history.restoring import (
    net_changes,
    spare_packages,
    spare_repositories,
    steps_back,
)
from tamago.domain.history.undo import changes_by_path, earlier_content, touches_files, workspace_of
from tamago.domain.history.undo_reports import gaps, outcome_lines
from tamago.domain.text import brief
from tamago.domain.tools import CallTool

LARGEST_FILE = 64 << 20

LONG_COMMAND = 1
"""The seconds from which a command leaves the user time for an edit of their own."""


class Files(Protocol):
    async def read_if_there(self, path: Path, *, limit: int) -> bytes | None:
        """Gives a file's bytes, or None if there is no file. Raises Failed."""


@dataclass(eq=False, repr=False)
class TurnFiles:
    """Reverses a turn's changes to files. Each method gives the lines of a report."""

    snapshots: Callable[[], Snapshots]
    files: Callable[[], Files]
    jobs: BackgroundJobs

    async def take_back(self, turn: Sequence[Entry], run: Run) -> list[str]:
        """Puts the files back. After a crash, taking the turn back again finishes the job."""
        if not any(isinstance(e.event, CallTool) and touches_files(e.event) for e in turn):
            return gaps(turn, (), ())
        left = await self._adopt_logged(turn)
        seen, lines = await asyncio.to_thread(self._carry_out, turn, run, left, again=False)
        return [
            *lines,
            *await self._others(turn, seen),
            *gaps(turn, seen.uncovered, seen.addresses),
        ]

    async def bring_back(self, turn: Sequence[Entry], run: Run) -> list[str]:
        if not turn:
            return []
        seen, lines = await asyncio.to_thread(self._carry_out, turn, run, {}, again=True)
        return lines if seen.changes else gaps(turn, (), seen.addresses, "redone")

    def _carry_out(
        self, turn: Sequence[Entry], run: Run, left: dict[str, str], *, again: bool
    ) -> tuple[Observed, list[str]]:
        snapshots, workspace, turn_id = self.snapshots(), workspace_of(turn), turn[0].stream
        if not (seen := snapshots.observed(turn_id)).changes:
            return seen, outcome_lines([], left, workspace)
        # An action of its own, so that neither a retried turn nor another chat's counts it.
        action, paths = (f"rewind/{run.id}", turn_id), {change.path for change in seen.changes}
        snapshots.begin(*action, workspace)
        try:
            # That snapshot may have copied files for which the last had no time.
            history = snapshots.observed(turn_id).changes
            changes, doubted = net_changes(each for each in history if each.path not in left)
            if again:
                changes = [change.reversed() for change in changes]
            changes, used = check_repositories(snapshots, turn_id, changes)
            changes, doubted = spare_repositories(changes, doubted, used)
            changes, doubted = spare_packages(changes, doubted, workspace)
            steps, impossible = steps_back(changes)
            outcomes = list(zip(steps, snapshots.take(steps), strict=True))
        finally:
            snapshots.finish(*action, paths)
        return seen, outcome_lines(outcomes, doubted | impossible | left, workspace)

    async def _adopt_logged(self, turn: Sequence[Entry]) -> dict[str, str]:
        """Hands the store those writes of the file tools of which it has no copy.

        They lie outside what snapshots cover, or are older than any. It gives the reason for each
        that cannot be taken back.
        """
        if not (logged := changes_by_path(turn)):
            return {}
        snapshots, turn_id, left = self.snapshots(), turn[0].stream, {}
        seen = (await asyncio.to_thread(snapshots.observed, turn_id)).changes
        counts, kept = Counter(each.path for each in seen), {e.path for e in seen if _has_copy(e)}
        for path, changes in logged.items():
            if path in kept or counts[path] > len(changes) or (counts[path] and changes[0].lost):
                continue
            try:
                if os.path.realpath(path) != path:
                    raise Failed("it has become a link since")
                content = await self.files().read_if_there(Path(path), limit=LARGEST_FILE)
                earlier = earlier_content(changes, content)
            except Failed as error:
                left[path] = str(error).rstrip(".")
                continue
            if content is not None and content != earlier:
                await asyncio.to_thread(snapshots.adopt, turn_id, path, earlier, content)
        return left

    async def _others(self, turn: Sequence[Entry], seen: Observed) -> list[str]:
        """Says who else may have made some of the changes."""
        if not seen.longest:
            return []
        lines, began, ended = [], turn[0].at, turn[-1].at
        for job in await self.jobs.store.do(lambda: self.jobs.rows.latest(None, LISTED)):
            name = f"The background job `{brief(job.title, 40)}`"
            if job.id.startswith(turn[0].stream):
                state = "is not undone" if job.ended else "is not undone, and it still runs"
                lines.append(f"{name} began in this turn. What it went on to do {state}.")
            elif seen.changes and job.started <= ended and (job.ended or ended) >= began:
                lines.append(f"{name} was running too, so some of these changes may be its own.")
        if any(change.doubt == "shared" for change in seen.changes):
            lines.append("Another chat's command was running too, so some may be its changes.")
        if seen.changes and seen.longest >= LONG_COMMAND:
            lines.append(
                f"A command ran for {seen.longest:,.0f} s, and whatever you changed in that time "
                "counts as its work. `,redo` brings it all back."
            )
        return lines


def _has_copy(change: Change) -> bool:
    return not (change.before and change.before.lost)
