"""The library's SQLite recorder, with a table of content that is saved along with the events."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from eventsourcing.persistence import StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore
from pydantic_core import to_json

from tamago.adapters.store.file import SqliteFile
from tamago.adapters.store.packing import pack

MANY = 16
_STORED = (
    "SELECT digest FROM contents"
    " WHERE digest IN (SELECT value FROM json_each(?)) AND length(body) IS NOT NULL"
)


class Stale(Exception):
    """Something was erased since this process last looked, so its caches are wrong."""


class Datastore(SQLiteDatastore):
    """Lends the recorder the file's connection, in place of a pool of its own."""

    def __init__(self, file: SqliteFile) -> None:
        super().__init__(str(file.path), originator_id_type="text")
        self._file = file

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[SQLiteCursor]:
        with self._file.transaction(durable=commit):
            yield SQLiteCursor(self._file.connection.cursor())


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
        positions = super()._insert_events(c, stored_events)
        contents: Mapping[str, bytes] = kwargs["contents"]
        if len(contents) > MANY:
            # A channel that the process has not seen lately brings its whole setup and window.
            c.execute(_STORED, [to_json(list(contents)).decode()])
            stored = {digest for (digest,) in c.fetchall()}
            contents = {digest: body for digest, body in contents.items() if digest not in stored}
        c.executemany(
            "INSERT INTO contents VALUES (?, ?)"
            " ON CONFLICT (digest) DO UPDATE SET body = excluded.body WHERE body IS NULL",
            [(digest, pack(body)) for digest, body in contents.items()],
        )
        c.execute("SELECT count(*) FROM erasures")
        if c.fetchone()[0] != kwargs["erasures"]:
            raise Stale
        return positions
