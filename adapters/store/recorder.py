"""The library's SQLite recorder, with a table of content that is saved along with the events."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from eventsourcing.persistence import StoredEvent
from eventsourcing.sqlite import (
    SQLiteApplicationRecorder,
    SQLiteConnection,
    SQLiteConnectionPool,
    SQLiteCursor,
)

from tamago.adapters.store.packing import pack


class Stale(Exception):
    """Something was erased since this process last looked, so its caches are wrong."""


def connect(path: str, lock_timeout: float) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=lock_timeout, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA cache_size=-512")  # KiB. The system caches the file too.
    return connection


class Pool(SQLiteConnectionPool):
    """The stock connections cache one statement and leave `synchronous` to the build."""

    def __init__(self, path: str, lock_timeout: float) -> None:
        super().__init__(db_name=path, pool_size=1)
        self._patience = lock_timeout

    def _create_connection(self) -> SQLiteConnection:
        return SQLiteConnection(connect(self.db_name, self._patience), max_age=None)


class Recorder(SQLiteApplicationRecorder):
    """A content row with no body is a tombstone. `erasures` has a row for each `forget`."""

    def construct_create_table_statements(self) -> list[str]:
        return [
            *super().construct_create_table_statements(),
            "CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, body BLOB)",
            "CREATE TABLE IF NOT EXISTS erasures (number INTEGER PRIMARY KEY)",
        ]

    def _insert_events(
        self, c: SQLiteCursor, stored_events: Sequence[StoredEvent], **kwargs: Any
    ) -> Sequence[int] | None:
        # The events go first: a transaction that reads before it writes cannot wait for the lock.
        positions = super()._insert_events(c, stored_events)
        contents: Mapping[str, bytes] = kwargs["contents"]
        c.executemany(
            "INSERT INTO contents VALUES (?, ?)"
            " ON CONFLICT (digest) DO UPDATE SET body = excluded.body WHERE body IS NULL",
            [(digest, pack(body)) for digest, body in contents.items()],
        )
        c.execute("SELECT count(*) FROM erasures")
        if c.fetchone()[0] != kwargs["erasures"]:
            raise Stale
        return positions
