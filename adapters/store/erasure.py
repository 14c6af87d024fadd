"""Erases events where they stand, and all content that no other event refers to."""

import re
import sqlite3
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tamago.adapters.store.content_store import LINK, VALUE
from tamago.adapters.store.damage import damaged_entries
from tamago.adapters.store.file import connect
from tamago.adapters.store.mapper import row_of
from tamago.adapters.store.mending import PATIENCE, mend_contents, mend_events
from tamago.adapters.store.packing import unpack
from tamago.adapters.store.reader import scanning
from tamago.domain.engine.events import Entry, Event
from tamago.domain.errors import StoreError
from tamago.domain.history.damage import tombstone_of

# Inside a JSON string the quotes would be escaped, so text cannot pass for a reference.
_REFERENCE = re.compile(rb'(?:\{"#":|^l\[)"([\w-]+)"')

# Positions are rowids, so a row is rewritten and never deleted. One that is missing is added.
_PUT_EVENT = (
    "REPLACE INTO stored_events (originator_id, originator_version, topic, state, rowid)"
    " VALUES (?, ?, ?, ?, nullif(?, 0))"
)


@dataclass(frozen=True)
class SqliteEraser:
    """Rewrites the log. `rebuild` makes a change in the transaction that drops the projections."""

    path: Path
    rebuild: Callable[[Callable[[sqlite3.Connection], None]], None]

    def streams_in(self, channel: str) -> list[str]:
        """Runs and other streams alike, oldest first."""
        with self._connected() as connection, scanning(connection) as reader:
            return list(
                dict.fromkeys(
                    str(row.originator_id)
                    for position, row in reader.rows()
                    # By the second row too, in case the first is damaged.
                    if row.originator_version in (1, 2)
                    and (state := reader.state(position, row))
                    and state.channel == channel
                )
            )

    def mend(self) -> int:
        with self._connected() as connection:
            return mend_events(connection)

    def mend_contents(self) -> int:
        with self._connected() as connection:
            return mend_contents(connection)

    def erase(self, tombstones: Mapping[int, Event]) -> None:
        with self._connected() as connection:
            with scanning(connection) as reader:
                left = reader.replaced(tombstones)
            self.rebuild(_Erasure(connection, left).apply)

    def cut_out_damage(self) -> list[Entry]:
        """Puts a tombstone in the place of each damaged event, and gives those events."""
        with self._connected() as connection:
            damaged = damaged_entries(connection)
            left = [replace(entry, event=tombstone_of(entry.event)) for entry in damaged]
            self.rebuild(_Erasure(connection, left).apply)
        return damaged

    def scrub(self) -> None:
        """Rewrites the file and empties the WAL, since both keep old copies of pages."""
        with self._connected() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another program keeps reading it")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(connect(self.path, PATIENCE)) as connection:
                yield connection
        except sqlite3.Error as error:
            raise StoreError(f"Cannot use the database {self.path}: {error}.") from error


class _Erasure:
    """Finds what content is still needed before any lock is taken, since that part is slow.

    It keeps what is needed and erases all else, because a damaged event no longer tells what
    content was its own.
    """

    def __init__(self, connection: sqlite3.Connection, tombstones: Sequence[Entry]) -> None:
        self._tombstones = tombstones
        self._erased: Container[int] = {entry.position for entry in tombstones}
        stored = connection.execute("SELECT rowid FROM contents WHERE typeof(body) != 'null'")
        self._unneeded = {rowid for (rowid,) in stored}
        self._needed: set[bytes] = set()
        self._seen = 0
        self._note_needs(connection)

    def apply(self, connection: sqlite3.Connection) -> None:
        """Makes the change, within the caller's write transaction."""
        self._note_needs(connection)
        connection.executemany(_PUT_EVENT, map(_columns, self._tombstones))
        connection.executemany(
            "UPDATE contents SET body = NULL WHERE rowid = ?", zip(self._unneeded)
        )
        connection.execute("INSERT INTO erasures DEFAULT VALUES")

    def _note_needs(self, connection: sqlite3.Connection) -> None:
        query = "SELECT rowid, body FROM contents WHERE digest = ?"
        with scanning(connection) as reader:
            for position, row in reader.rows(self._seen):
                self._seen = position
                pending = [] if position in self._erased else _references(row.state)
                while pending:
                    if (digest := pending.pop()) not in self._needed:
                        self._needed.add(digest)
                        for rowid, body in connection.execute(query, [digest.decode()]):
                            self._unneeded.discard(rowid)
                            pending += _references(body)


def _columns(entry: Entry) -> tuple[object, ...]:
    if entry.position and not 1 <= entry.version <= entry.position:
        entry = replace(entry, stream=f"damaged/{entry.position}", version=1)
    row = row_of(entry, entry.event.model_dump(exclude_defaults=True))
    return row.originator_id, row.originator_version, row.topic, row.state, entry.position


def _references(packed: object) -> list[bytes]:
    """Gives the digests in an event's state or in a content row, as far as it can be read."""
    with suppress(ValueError):
        if (data := unpack(packed)).startswith((b"[", LINK, VALUE)):
            return _REFERENCE.findall(data)
    return []
