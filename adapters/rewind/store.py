"""The snapshot store: one private SQLite file beside the log.

Walks are numbered. A row of `versions` is what stood at a path from one walk until another, so a
snapshot is just a walk's number and costs only what changed.
"""

import marshal
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters.store.side_file import SideFile
from tamago.domain.agent.files import digest
from tamago.domain.history.changes import PathState

NOW = 1 << 62
"""The `until` of a version that still stands."""

LOCK_SECONDS = 30
_IF_DAMAGED = "Deleting it loses only the copies for undoing earlier turns."

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA cache_size = -4000;
PRAGMA journal_mode = TRUNCATE;
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS walks (number INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS versions (
    id INTEGER PRIMARY KEY, root BLOB, path BLOB, since INTEGER, until INTEGER,
    stamp BLOB, state BLOB, digest TEXT, size INTEGER
);
CREATE INDEX IF NOT EXISTS versions_by_path ON versions (path, until);
CREATE INDEX IF NOT EXISTS versions_by_start ON versions (root, since);
CREATE INDEX IF NOT EXISTS versions_by_end ON versions (root, until);
CREATE TABLE IF NOT EXISTS actions (
    run TEXT, address TEXT, root BLOB, first INTEGER, last INTEGER, day REAL,
    began INTEGER, ended INTEGER, paths BLOB, uncovered BLOB, PRIMARY KEY (run, address)
);
CREATE INDEX IF NOT EXISTS actions_by_end ON actions (root, last);
CREATE TABLE IF NOT EXISTS changes (
    run TEXT, path BLOB, walk INTEGER, before INTEGER, after INTEGER, doubt TEXT,
    PRIMARY KEY (run, path, walk)
) WITHOUT ROWID;
"""


@dataclass(frozen=True)
class Limits:
    """The store's limits. `size` and `file` are bytes; `paths` and `seconds` are of one walk."""

    size: int
    days: float
    file: int = 32 << 20
    paths: int = 50_000
    seconds: float = 3
    """Of CPU time for listing, and as much again for copying."""


class SnapshotStore:
    """Opens the file when it is first used. Threads and processes take turns at it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "snapshots.db"
        self.epoch = 0
        """Rises whenever what was read from the store earlier may no longer hold."""
        self._file = SideFile(self.path, _SCHEMA, LOCK_SECONDS, self.outdate)
        self._version = 0

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Gives a write transaction. Raises Failed if the store cannot be used."""
        with self._file.transaction(_IF_DAMAGED) as db:
            (version,) = db.execute("PRAGMA data_version").fetchone()
            if version != self._version:
                self._version = version
                self.outdate()
            yield db

    def outdate(self) -> None:
        self.epoch += 1

    def close(self) -> None:
        self._file.close()


def keep(db: sqlite3.Connection, data: bytes) -> str:
    """Stores bytes once, and gives their digest."""
    name = digest(data)
    if not db.execute("SELECT 1 FROM contents WHERE digest = ?", (name,)).fetchone():
        db.execute("INSERT INTO contents VALUES (?, ?)", (name, zlib.compress(data, 1)))
    return name


def content(db: sqlite3.Connection, name: str) -> bytes | None:
    row = db.execute("SELECT data FROM contents WHERE digest = ?", (name,)).fetchone()
    return zlib.decompress(row[0]) if row else None


def packed(state: PathState) -> tuple[bytes, str | None, int]:
    """Gives the columns `state`, `digest` and `size`. The last two are of what the store holds."""
    kept = state.kind == "file" and not state.lost
    return marshal.dumps(tuple(state)), state.content if kept else None, state.size * kept


def state_of(column: bytes | None) -> PathState | None:
    return PathState(*marshal.loads(column)) if column else None


def states_at(db: sqlite3.Connection, root: bytes, walk: int, top: str) -> dict[str, PathState]:
    """Gives a snapshot's part at and below the path `top`."""
    start = os.fsencode(top)
    rows = db.execute(
        "SELECT path, state FROM versions WHERE (path = ? OR path > ? AND path < ?)"
        " AND +root = ? AND since <= ? AND ? < until",
        (start, start + b"/", start + b"0", root, walk, walk),
    )
    return {os.fsdecode(path): PathState(*marshal.loads(state)) for path, state in rows}
