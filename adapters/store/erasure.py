"""Erases events where they stand, with the content that only they refer to."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import from_json, to_json

from tamago.adapters.store.content_store import LINK, VALUE
from tamago.adapters.store.packing import pack, unpack
from tamago.domain.engine.events import Event
from tamago.domain.errors import StoreError

# Inside a JSON string the quotes would be escaped, so text cannot pass for a reference.
_REFERENCE = re.compile(rb'\{"#":"([^"]+)"\}')


PATIENCE = 30
"""Seconds to wait for other processes to leave the file alone."""


@dataclass(frozen=True)
class SqliteEraser:
    """`rebuild` makes a change in the same transaction that drops the projections."""

    path: Path
    rebuild: Callable[[Callable[[sqlite3.Connection], None]], None]

    def streams_in(self, channel: str) -> list[str]:
        """Runs and other streams alike, oldest first."""
        start = _state_start(channel)
        query = "SELECT originator_id, state FROM stored_events WHERE originator_version = 1"
        with self._connected() as connection:
            rows = connection.execute(f"{query} ORDER BY rowid")
            return [stream for stream, state in rows if unpack(state).startswith(start)]

    def erase(self, tombstones: Mapping[int, Event]) -> None:
        with self._connected() as connection:
            self.rebuild(_Erasure(connection, tombstones).apply)

    def scrub(self) -> None:
        """Rewrites the file and empties the WAL, since both keep old copies of pages."""
        with self._connected() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another program keeps reading it")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = sqlite3.connect(self.path, timeout=PATIENCE, isolation_level=None)
            with closing(connection):
                yield connection
        except sqlite3.Error as error:
            raise StoreError(f"Cannot use the database {self.path}: {error}.") from error


class _Erasure:
    """The slow part, finding what content is still needed, is done before any lock is taken."""

    def __init__(self, connection: sqlite3.Connection, tombstones: Mapping[int, Event]) -> None:
        self._rows: list[tuple[str, bytes, int]] = []
        self._unneeded: set[str] = set()
        self._needed: set[str] = set()
        self._positions = tombstones.keys()
        self._channels: set[bytes] = set()
        self._seen = 0
        for position, event in tombstones.items():
            query = "SELECT state FROM stored_events WHERE rowid = ?"
            state = unpack(connection.execute(query, [position]).fetchone()[0])
            channel, milliseconds, address, _ = from_json(state)
            left = [channel, milliseconds, address, event.model_dump(exclude_defaults=True)]
            self._rows.append((event.topic, pack(to_json(left)), position))
            self._channels.add(_state_start(channel))
            _reach(connection, _references(state), self._unneeded)
        self._note_needs(connection)

    def apply(self, connection: sqlite3.Connection) -> None:
        """Within the caller's write transaction."""
        self._note_needs(connection)
        # Positions are rowids, so a row is rewritten and never deleted.
        connection.executemany(
            "UPDATE stored_events SET topic = ?, state = ? WHERE rowid = ?", self._rows
        )
        connection.executemany(
            "UPDATE contents SET body = NULL WHERE digest = ?",
            [(digest,) for digest in self._unneeded - self._needed],
        )
        connection.execute("INSERT INTO erasures DEFAULT VALUES")

    def _note_needs(self, connection: sqlite3.Connection) -> None:
        channels = tuple(self._channels)
        query = "SELECT rowid, state FROM stored_events WHERE rowid > ? ORDER BY rowid"
        for position, packed in connection.execute(query, [self._seen]):
            self._seen = position
            if position not in self._positions and (state := unpack(packed)).startswith(channels):
                _reach(connection, _references(state), self._needed)


def _state_start(channel: str) -> bytes:
    return b"[" + to_json(channel) + b","


def _references(data: bytes) -> list[str]:
    return [digest.decode() for digest in _REFERENCE.findall(data)]


def _reach(connection: sqlite3.Connection, digests: Iterable[str], reached: set[str]) -> None:
    pending = list(digests)
    while pending:
        if (digest := pending.pop()) and digest not in reached:
            reached.add(digest)
            row = connection.execute("SELECT body FROM contents WHERE digest = ?", [digest])
            packed = (row.fetchone() or [None])[0]
            body = unpack(packed) if packed else b""
            if body.startswith((LINK, VALUE)):
                pending += _references(body)
            if body.startswith(LINK):
                pending.append(from_json(body[1:])[0])
