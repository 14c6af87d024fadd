"""The `Snapshots` port, on the store beside the log."""

import asyncio
import marshal
import os
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen

from tamago.adapters.commands.background_work import BackgroundWork
from tamago.adapters.folder_times import now
from tamago.adapters.rewind import placing, pruning, store
from tamago.adapters.rewind.attribution import Action, attribute
from tamago.adapters.rewind.copying import Copier
from tamago.adapters.rewind.scratch import write_out
from tamago.adapters.rewind.store import NOW, Limits, SnapshotStore, packed, state_of, states_at
from tamago.adapters.workspace.launcher import Launcher
from tamago.application.ports import Clock
from tamago.application.rewind.ports import Observed
from tamago.domain.errors import Failed
from tamago.domain.history.changes import (
    ANY_MODE,
    Change,
    PathState,
    Span,
    lies_in,
    same_content,
    with_folders,
)
from tamago.domain.history.restoring import Step

COPYING = "copy"
"""Stands for the run of a snapshot that is taken only to be written out."""

DAY = 86_400
PRUNING_INTERVAL = 1 / 24
"""In days."""
LONGEST_UNWATCHED = 120 * 10**9
"""The nanoseconds for which an action is taken to have worked, if a crash left no time of its end.

Whatever changed after that may be the user's own work, which an undo must not touch.
"""


class StoredSnapshots:
    """The snapshots of all workspaces. None looks at the `closed` files and folders."""

    def __init__(
        self,
        folder: Path,
        limits: Limits,
        closed: Sequence[Path],
        launcher: Launcher,
        clock: Clock,
        background: BackgroundWork,
    ) -> None:
        self.store, self.limits = SnapshotStore(folder), limits
        self._launcher, self._clock, self._pruned = launcher, clock, 0.0
        self._background = background
        self._beside: dict[tuple[str, str], set[str]] = {}
        """For each action under way, the commands that were running when it began."""
        closed = [*closed, folder, self.store.path]
        self._copier = Copier(self.store, limits, closed, guarded=bool(launcher.sandbox))

    def begin(self, run: str, address: str, workspace: str) -> None:
        root = os.path.realpath(workspace)
        self._beside[run, address] = self._background.alive()
        with self.store.transaction() as db:
            first, uncovered = self._copier.snapshot(db, root, thorough=True)
            row = run, address, os.fsencode(root), first, self._today(), now()
            insert = "REPLACE INTO actions VALUES (?, ?, ?, ?, NULL, ?, ?, NULL, NULL, ?)"
            db.execute(insert, (*row, marshal.dumps(uncovered)))
            crowded = pruning.crowded(db, self.limits)
        if crowded or self._today() >= self._pruned + PRUNING_INTERVAL:
            self.prune(spared=run)

    def finish(
        self, run: str, address: str, paths: Collection[str] | None, ended: float | None = None
    ) -> Observed:
        this, beside = "run = ? AND address = ?", self._beside.pop((run, address), None)
        collected = bool(ended) or beside is None
        held_open = partial(self._background.open_for_writing, beside) if beside else None
        with self.store.transaction() as db:
            query = f"SELECT root, first, last, began, uncovered FROM actions WHERE {this}"
            if not (row := db.execute(query, (run, address)).fetchone()):
                return Observed()
            root, first, last, began, earlier = row
            if last is None:
                latest = min(now(), began + LONGEST_UNWATCHED) if collected else now()
                end, left_out = round(ended * 1e9) if ended else latest, marshal.loads(earlier)
                only = None if paths is None else _folders_to_check(paths, left_out)
                top = os.fsdecode(root)
                last, uncovered = self._copier.snapshot(db, top, thorough=False, only=only)
                uncovered |= left_out
                action = Action(run, root, Span(first, last, paths), began, end, uncovered)
                changes = attribute(db, action, collected=collected, held_open=held_open)
                known = None if paths is None else marshal.dumps(set(paths))
                update = "UPDATE actions SET last = ?, ended = ?, paths = ?, uncovered = ?"
                columns = last, end, known, marshal.dumps(uncovered)
                db.execute(f"{update} WHERE {this}", (*columns, run, address))
                return Observed(changes, uncovered if paths is None else ())
        # A crash came between this commit and the log's.
        return self.observed(run)

    def observed(self, run: str) -> Observed:
        if not self.store.path.exists():
            return Observed()
        with self.store.transaction() as db:
            rows = db.execute(
                "SELECT c.path, b.state, a.state, doubt FROM changes AS c"
                " LEFT JOIN versions AS b ON b.id = before LEFT JOIN versions AS a ON a.id = after"
                " WHERE run = ? ORDER BY walk",
                (run,),
            )
            changes = [Change(os.fsdecode(p), state_of(b), state_of(a), d) for p, b, a, d in rows]
            query = "SELECT address, paths, uncovered, ended - began FROM actions"
            actions = db.execute(f"{query} WHERE run = ? AND last IS NOT NULL", (run,)).fetchall()
        commands = [(uncovered, took) for _, paths, uncovered, took in actions if paths is None]
        return Observed(
            changes,
            {folder for uncovered, _ in commands for folder in marshal.loads(uncovered)},
            {address for address, *_ in actions},
            max((took / 1e9 for _, took in commands), default=0),
        )

    def adopt(self, run: str, path: str, before: bytes | None, after: bytes) -> None:
        with self.store.transaction() as db:

            def version(data: bytes) -> int | None:
                state = PathState("file", ANY_MODE, len(data), content=store.keep(db, data))
                insert = "INSERT INTO versions VALUES (NULL, NULL, ?, 0, 0, NULL, ?, ?, ?)"
                return db.execute(insert, (os.fsencode(path), *packed(state))).lastrowid

            key = run, os.fsencode(path)
            rows = 0 if before is None else version(before), version(after)
            db.execute("DELETE FROM changes WHERE run = ? AND path = ?", key)
            db.execute("INSERT INTO changes VALUES (?, ?, 0, ?, ?, '')", (*key, *rows))
            # Runs are pruned by their actions.
            insert = "INSERT OR IGNORE INTO actions (run, address, first, day) VALUES (?, '', 0, ?)"
            db.execute(insert, (run, self._today()))

    def around(self, run: str, folder: str) -> list[dict[str, PathState]]:
        with self.store.transaction() as db:
            query = "SELECT root, min(first), max(last) FROM actions WHERE run = ? AND last"
            root, first, last = db.execute(query, (run,)).fetchone()
            return [
                states_at(db, root, walk, folder) if root else {} for walk in (first, last, NOW - 1)
            ]

    def content(self, digest: str) -> bytes | None:
        with self.store.transaction() as db:
            return store.content(db, digest)

    def take(self, steps: Sequence[Step]) -> list[str]:
        argv = self._launcher.argv(sys.executable, "-IS", placing.__file__)
        try:
            placer = Popen(argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd="/", env={})
        except OSError as error:
            raise Failed(f"Cannot start {argv[0]} to put files back: {error.strerror}.") from None
        assert placer.stdin
        try:
            with suppress(BrokenPipeError):
                for step in steps:
                    states = (state and state._asdict() for state in (step.expected, step.wanted))
                    marshal.dump((step.path, *states, step.source, self._data(step)), placer.stdin)
        finally:
            outcomes, complaint = placer.communicate()
        if placer.returncode:
            reason = complaint.decode(errors="replace").strip().rpartition("\n")[2]
            raise Failed(f"Not all files could be put back. {reason}".strip())
        return list(marshal.loads(outcomes))

    def copy(self, run: str, address: str, into: Path, *, after: bool) -> list[str] | None:
        if not self.store.path.exists():
            return None
        with self.store.transaction() as db:
            query = "SELECT root, first, last, uncovered FROM actions WHERE run = ? AND address = ?"
            if not (row := db.execute(query, (run, address)).fetchone()):
                return None
            root, first, last, uncovered = row
            top = os.fsdecode(root)
            states = states_at(db, root, last if after and last else first, top)
        return sorted([*write_out(states, top, into, self.content), *marshal.loads(uncovered)])

    def copy_today(self, workspace: str, into: Path) -> list[str]:
        self.begin(COPYING, workspace, workspace)
        self.finish(COPYING, workspace, ())
        return self.copy(COPYING, workspace, into, after=True) or []

    def prune(self, spared: str = "") -> None:
        self._pruned = self._today()
        if self.store.path.exists():
            with self.store.transaction() as db:
                if pruning.prune(db, self.limits, self._pruned, spared):
                    self.store.outdate()

    def forget(self, forgotten: Collection[str], received: Collection[str] = ()) -> None:
        if self.store.path.exists():
            with self.store.transaction() as db:
                pruning.forget(db, forgotten, received)
                self.store.outdate()

    async def close(self) -> None:
        await asyncio.to_thread(self.store.close)

    def _data(self, step: Step) -> bytes:
        wanted = step.wanted
        if not wanted or wanted.kind != "file" or same_content(wanted, step.expected):
            return b""
        if (data := self.content(wanted.content)) is None:
            raise Failed(f"The copy of {step.path} has just left the snapshot store.")
        return data

    def _today(self) -> float:
        return self._clock.now().timestamp() / DAY


def _folders_to_check(written: Collection[str], left_out: Collection[str]) -> set[str]:
    """Gives the paths on the way to those that an action wrote, as far as its first walk went."""
    return {p for p in with_folders(written) if p not in left_out and not lies_in(p, left_out)}
