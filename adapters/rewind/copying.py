"""Takes a snapshot: walks a workspace, and copies what has changed into the store."""

import marshal
import os
import stat
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from tamago.adapters.locks import identity
from tamago.adapters.rewind.placing import KINDS, folder_of
from tamago.adapters.rewind.store import NOW, Limits, SnapshotStore, keep, packed, size_of, state_of
from tamago.adapters.rewind.walk import Allowance, Listing, Stamp, now, opened, walk
from tamago.domain.history.changes import PathState

TICK, COARSE_TICK = 50_000_000, 2_000_000_000
"""Nanoseconds within which a file may change again and keep its time. FAT counts in seconds."""

NO_TIME = "there was no time to copy it"
FULL = "the snapshot store was full"
UNREADABLE = "it could not be read"


class Snapshot(NamedTuple):
    walk: int
    uncovered: set[str]


@dataclass
class _Known:
    """A workspace as the last walk left it. `size` is of its files that the store holds."""

    epoch: int
    listing: Listing = field(default_factory=lambda: defaultdict(dict))
    size: int = 0


class Copier:
    """`closed` paths are never looked at. With `guarded`, Tamago has rights that tools lack."""

    def __init__(
        self, store: SnapshotStore, limits: Limits, closed: Sequence[Path], *, guarded: bool
    ) -> None:
        self._store, self._limits, self._closed, self._guarded = store, limits, closed, guarded
        self._last: tuple[str, _Known] | None = None

    def snapshot(self, db: Connection, root: str) -> Snapshot:
        limits, known, began = self._limits, self._known(db, root), now()
        closed = set(filter(None, (identity(str(path)) for path in self._closed)))
        walked = walk(root, known.listing, closed, limits.paths, limits.seconds)
        db.execute("INSERT INTO walks SELECT 0 WHERE NOT EXISTS (SELECT * FROM walks)")
        ((number,),) = db.execute("UPDATE walks SET number = number + 1 RETURNING number")
        allowance, room = Allowance(limits.seconds), limits.size - size_of(db)
        for path, stamp in walked.changed.items():
            folder, _, name = path.rpartition("/")
            key = os.fsencode(root), os.fsencode(path)
            query = (
                "SELECT id, state, size FROM versions WHERE +root = ? AND path = ? AND until = ?"
            )
            row, old, old_size = db.execute(query, (*key, NOW)).fetchone() or (0, None, 0)
            known.size -= old_size
            if stamp is None:
                db.execute("UPDATE versions SET until = ? WHERE id = ?", (number, row))
                del known.listing[folder][name]
                continue
            # Half of the store is left for what files held earlier.
            fits = min(room, limits.size // 2 - known.size)
            state = self._read(db, root, path, stamp, state_of(old), fits, allowance)
            known.listing[folder][name] = stamp = _trusted(stamp, state, began)
            columns = marshal.dumps(stamp), *packed(state)
            known.size += columns[-1]
            room -= max(columns[-1] - old_size, 0) if _goes_on(old, state) else columns[-1]
            if _goes_on(old, state):
                update = "UPDATE versions SET stamp = ?, state = ?, digest = ?, size = ?"
                db.execute(f"{update} WHERE id = ?", (*columns, row))
            else:
                db.execute("UPDATE versions SET until = ? WHERE id = ?", (number, row))
                insert = "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
                db.execute(insert, (*key, number, NOW, *columns))
        return Snapshot(number, walked.uncovered)

    def _known(self, db: Connection, root: str) -> _Known:
        if self._last and (self._last[0], self._last[1].epoch) == (root, self._store.epoch):
            return self._last[1]
        known = _Known(self._store.epoch)
        query = "SELECT path, stamp, size FROM versions WHERE root = ? AND until = ?"
        for path, stamp, size in db.execute(query, (os.fsencode(root), NOW)):
            folder, _, name = os.fsdecode(path).rpartition("/")
            known.listing[folder][name] = marshal.loads(stamp)
            known.size += size
        self._last = root, known
        return known

    def _read(
        self,
        db: Connection,
        root: str,
        path: str,
        stamp: Stamp,
        old: PathState | None,
        room: int,
        allowance: Allowance,
    ) -> PathState:
        mode, size, modified, _, inode = stamp
        kind: Any = KINDS[stat.S_IFMT(mode)]
        state = PathState(kind, stat.S_IMODE(mode), size, modified, inode)
        try:
            if kind == "link":
                with folder_of(path) as (folder, name):
                    return state._replace(mode=0, content=os.readlink(name, dir_fd=folder))
            if kind != "file":
                return state
            if size > self._limits.file:
                return state._replace(lost=f"it was over {self._limits.file >> 20} MiB")
            copied = old if old and old.identity == state.identity and not old.lost else None
            if size > room and not copied:
                return state._replace(lost=FULL)
            if not allowance.spent:
                return state._replace(content=keep(db, self._bytes(root, path, size)))
            return (
                state._replace(content=copied.content) if copied else state._replace(lost=NO_TIME)
            )
        except OSError:
            return state._replace(lost=UNREADABLE)

    def _bytes(self, root: str, path: str, size: int) -> bytes:
        with opened(path) as descriptor, open(descriptor, "rb", closefd=False) as file:
            status = os.fstat(descriptor)
            # Put back as the tools' user, another's private file would be open to them.
            private = self._guarded and not status.st_mode & stat.S_IROTH
            if private and status.st_uid != Path(root).stat().st_uid:
                raise PermissionError
            data = file.read(size) if stat.S_ISREG(status.st_mode) else b""
        if len(data) != size:
            raise InterruptedError
        return data


def _goes_on(column: bytes | None, state: PathState) -> bool:
    """Tells whether a state is the stored one, perhaps with the copy that it lacked."""
    old = state_of(column)
    return old == state or bool(old and old.lost in (NO_TIME, FULL) and old[:5] == state[:5])


def _trusted(stamp: Stamp, state: PathState, began: int) -> Stamp:
    """Spoils the stamp of a file that the next walk must read again, whatever its times are."""
    mode, size, modified, touched, inode = stamp
    tick = TICK if touched % 1_000_000_000 else COARSE_TICK
    again = state.lost == NO_TIME or touched > began - tick
    return mode, size, modified, 0 if again else touched, inode
