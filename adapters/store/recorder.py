"""The eventsourcing library's SQLite recorder, on a connection that Tamago owns."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore


class _LentConnection(SQLiteDatastore):
    """A datastore that lends one connection, in place of a pool of its own.

    The caller begins and ends each transaction, so that content is committed with its events.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__("", originator_id_type="text")
        self._connection = connection

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[SQLiteCursor]:
        with closing(self._connection.cursor()) as cursor:
            cursor.row_factory = sqlite3.Row
            yield SQLiteCursor(cursor)


def recorder_on(connection: sqlite3.Connection) -> SQLiteApplicationRecorder:
    return SQLiteApplicationRecorder(_LentConnection(connection))
