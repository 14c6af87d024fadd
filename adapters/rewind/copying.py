"""Takes a snapshot: walks a workspace, and copies what has changed into the store."""

import marshal
import os
import stat
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from tamago.adapters.folder_times import settled
from tamago.adapters.locks import identity
from tamago.adapters.rewind.placing import KINDS, READING, folder_of
from tamago.adapters.rewind.store import NOW, Limits, SnapshotStore, keep, packed, state_of
from tamago.adapters.rewind.walk import Allowance, Listing, Stamp, Walk
from tamago.adapters.store.file import used_bytes
from tamago.domain.history.changes import PathState
from tamago.domain.history.restoring import INSTALLED, packages_of

NO_TIME = "there was no time to copy it"
FULL = "the snapshot store was full"
TOO_MANY = "the workspace holds more than half of TAMAGO_REWIND_MB"
UNREADABLE = "it could not be read"


class Snapshot(NamedTuple):
    walk: int
    uncovered: set[str]


@dataclass
class _Known:
    """A workspace as the last walk left it. `size` is of its files that the store holds."""

    epoch: int
    listing: Listing = field(default_factory=lambda: defaultdict(dict))
    listed: dict[str, Stamp] = field(default_factory=dict)
    size: int = 0


class Copier:
    """Takes snapshots, and remembers the last so that the next costs only what changed.

    `closed` paths are never looked at. With `guarded`, Tamago has rights that tools lack.
    """

    def __init__(
        self, store: SnapshotStore, limits: Limits, closed: Sequence[Path], *, guarded: bool
    ) -> None:
        self._store, self._limits, self._closed, self._guarded = store, limits, closed, guarded
        self._last: tuple[str, _Known] | None = None

    def snapshot(
        self, db: Connection, root: str, *, thorough: bool, only: Collection[str] | None = None
    ) -> Snapshot:
        """Walks a workspace, and stores what has changed.

        A `thorough` one lists every folder on a file system that may keep no times for them.
        That is for the start of an action, which would else be blamed for a file that was missed.
        With `only`, it looks into the root and those folders, and no others.
        """
        known = self._known(db, root)
        closed = set(filter(None, (identity(str(path)) for path in self._closed)))
        walk = Walk(known.listing, known.listed, closed, self._limits.paths, thorough=thorough)
        walk.over(root, self._limits.seconds, only)
        known.listed = walk.listed
        db.execute("INSERT INTO walks SELECT 0 WHERE NOT EXISTS (SELECT * FROM walks)")
        ((number,),) = db.execute("UPDATE walks SET number = number + 1 RETURNING number")
        copying = _Copying(db, root, known, self._limits, guarded=self._guarded)
        # What an action installs is copied, so that an undo can remove it.
        copying.skipped = _large_packages(walk, known, root, self._limits) if thorough else set()
        with copying.held:
            for path, stamp in walk.changed.items():
                copying.note(path, stamp, number, walk.began)
        return Snapshot(number, walk.uncovered)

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


class _Copying:
    """Stores what one walk found, while time and room last."""

    def __init__(
        self, db: Connection, root: str, known: _Known, limits: Limits, *, guarded: bool
    ) -> None:
        self._db, self._root, self._known, self._limits = db, os.fsencode(root), known, limits
        self._allowance, self._room = Allowance(limits.seconds), limits.size - used_bytes(db)
        self._tools_user = Path(root).stat().st_uid if guarded else None
        self.skipped: Collection[str] = ()
        """The files that are listed, and never copied."""
        self.held = ExitStack()
        """Holds the folder of the last file open, since the next is mostly in it too."""
        self._folder: tuple[str, int] | None = None

    def note(self, path: str, stamp: Stamp | None, walk: int, began: int) -> None:
        db, known, key = self._db, self._known, (self._root, os.fsencode(path))
        folder, _, name = path.rpartition("/")
        row, old, old_size = 0, None, 0
        if known.listing[folder].pop(name, None) is not None:
            query = (
                "SELECT id, state, size FROM versions WHERE +root = ? AND path = ? AND until = ?"
            )
            row, column, old_size = db.execute(query, (*key, NOW)).fetchone()
            old = state_of(column)
        known.size -= old_size
        state = stamp and self._read(path, stamp, old)
        goes_on = old and state and _goes_on(old, state)
        if old and not goes_on:
            db.execute("UPDATE versions SET until = ? WHERE id = ?", (walk, row))
        if not (stamp and state):
            return
        known.listing[folder][name] = stamp = _trusted(stamp, state, began)
        columns = marshal.dumps(stamp), *packed(state)
        known.size += columns[-1]
        self._room -= columns[-1] - (old_size if goes_on else 0)
        if goes_on:
            update = "UPDATE versions SET stamp = ?, state = ?, digest = ?, size = ? WHERE id = ?"
            db.execute(update, (*columns, row))
        else:
            insert = "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
            db.execute(insert, (*key, walk, NOW, *columns))

    def _read(self, path: str, stamp: Stamp, old: PathState | None) -> PathState:
        mode, size, modified, _, inode = stamp
        state = PathState(KINDS[stat.S_IFMT(mode)], stat.S_IMODE(mode), size, modified, inode)
        copied = old.content if old and old.identity == state.identity and not old.lost else ""
        try:
            if state.kind == "link":
                with folder_of(path) as (folder, name):
                    return state._replace(mode=0, content=os.readlink(name, dir_fd=folder))
            if state.kind != "file":
                return state
            was_skipped = old and old.lost == INSTALLED and old.identity == state.identity
            if was_skipped or path in self.skipped:
                return state._replace(lost=INSTALLED)
            if size > self._limits.file:
                return state._replace(lost=f"it was over {self._limits.file >> 20} MiB")
            # Half of the store is left for what files held earlier.
            if size > self._limits.size // 2 - self._known.size and not copied:
                return state._replace(lost=TOO_MANY)
            if size > self._room and not copied:
                return state._replace(lost=FULL)
            if self._allowance.spent:
                return state._replace(content=copied, lost="" if copied else NO_TIME)
            return state._replace(content=keep(self._db, self._bytes(path, size)))
        except OSError:
            return state._replace(lost=UNREADABLE)

    def _bytes(self, path: str, size: int) -> bytes:
        descriptor = self._open(path)
        try:
            status = os.fstat(descriptor)
            # Put back as the tools' user, another's private file would be open to them.
            if self._tools_user not in (None, status.st_uid) and not status.st_mode & stat.S_IROTH:
                raise PermissionError
            data = os.read(descriptor, size) if stat.S_ISREG(status.st_mode) else b""
        finally:
            os.close(descriptor)
        if len(data) != size:
            raise InterruptedError
        return data

    def _open(self, path: str) -> int:
        """Opens a file for reading, and follows no link on the way."""
        folder, _, name = path.rpartition("/")
        if not (self._folder and self._folder[0] == folder):
            self._folder = None
            self.held.close()
            self._folder = folder, self.held.enter_context(folder_of(path))[0]
        return os.open(name, READING, dir_fd=self._folder[1])


def _large_packages(walk: Walk, known: _Known, root: str, limits: Limits) -> set[str]:
    """Gives the new paths in each folder of packages that has gained more than a file may hold.

    Copying them would hold up the first command for seconds, and they can be installed again.
    """
    new, sizes = defaultdict[str, list[str]](list), Counter[str]()
    for path, stamp in walk.changed.items():
        folder, _, name = path.rpartition("/")
        if stamp and name not in known.listing[folder] and (top := packages_of(folder, root)):
            new[top].append(path)
            sizes[top] += stamp[1]
    return {path for top, paths in new.items() if sizes[top] > limits.file for path in paths}


def _goes_on(old: PathState, state: PathState) -> bool:
    """Tells whether a state is the stored one, perhaps with the copy that it lacked."""
    return old == state or (old.lost in (NO_TIME, FULL, TOO_MANY) and old[:5] == state[:5])


def _trusted(stamp: Stamp, state: PathState, began: int) -> Stamp:
    """Spoils the stamp of a file that the next walk must read again, whatever its times are."""
    mode, size, modified, touched, inode = stamp
    again = state.lost in (NO_TIME, FULL) or not settled(touched, began)
    return mode, size, modified, 0 if again else touched, inode
