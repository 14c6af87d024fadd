"""Keeps the projections in step with the log."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, cached_property
from typing import Protocol, TypeVar

from sqlalchemy import Connection, StaticPool, create_engine

from tamago.application.ports import Busy, EventLog
from tamago.domain.events import Event
from tamago.projections.projection import Projection

T = TypeVar("T")

BATCH = 2000
"""Events per transaction, so that a rebuild never keeps another process from recording."""

LITTLE = 200
"""The most events that a caller on the event loop may have to project."""

_MOVE = "UPDATE projections SET position = ? WHERE name = ?"


class File(AbstractContextManager[None], Protocol):
    """The log's own connection, to be used within `with`. It is `hurried` within `at_once`."""

    connection: sqlite3.Connection
    hurried: bool

    def at_once(self, work: Callable[[], T]) -> T: ...

    def transaction(self, *, durable: bool) -> AbstractContextManager[None]: ...

    def value(self, query: str) -> int: ...


class Database:
    def __init__(self, file: File, log: EventLog) -> None:
        self.projections: list[Projection] = []
        """Applied in this order. Add to it before the first read."""
        self._file = file
        self._log = log
        self._seen: tuple[int, int] | None = None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection on which the projections hold everything recorded so far."""
        with self._file:
            self.catch_up()
            yield self._connection

    def catch_up(self) -> None:
        file = self._file
        with file:
            if file.hurried and not self._seen:
                raise Busy
            # The first changes when another process commits, and the second when this one does.
            others = file.value("PRAGMA data_version")
            if (others, file.connection.total_changes) != self._seen:
                head = self._log.head()
                while self._advance(self._connection, head):
                    pass
                self._seen = others, file.connection.total_changes

    def at_once(self, work: Callable[[], T]) -> T:
        return self._file.at_once(work)

    def rebuild(self, change: Callable[[sqlite3.Connection], None] | None = None) -> None:
        """`change` alters the log, in the same transaction that drops what was made of it."""
        with self._file:
            connection, self._seen = self._connection, None
            with self._file.transaction(durable=True):
                if change:
                    change(self._file.connection)
                for projection in self.projections:
                    _reset(connection, projection)
        self.catch_up()

    def close(self) -> None:
        with self._file:
            if connection := vars(self).pop("_connection", None):
                connection.close()

    @cached_property
    def _connection(self) -> Connection:
        connection = create_engine(
            "sqlite://",
            creator=lambda: self._file.connection,
            poolclass=StaticPool,
            isolation_level="AUTOCOMMIT",
        ).connect()
        if self._outdated(connection):
            with self._file.transaction(durable=False):
                connection.exec_driver_sql(
                    "CREATE TABLE IF NOT EXISTS projections"
                    " (name TEXT PRIMARY KEY, version INTEGER, position INTEGER) WITHOUT ROWID"
                )
                for projection in self._outdated(connection):
                    _reset(connection, projection)
        return connection

    def _outdated(self, connection: Connection) -> list[Projection]:
        tables = set(connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars())
        if "projections" not in tables:
            return self.projections
        rows = connection.exec_driver_sql("SELECT name, version FROM projections")
        versions = {row.name: row.version for row in rows}
        return [
            each
            for each in self.projections
            if versions.get(each.name) != each.version or not tables.issuperset(each.tables.tables)
        ]

    def _behind(self, head: int) -> list[tuple[Projection, int]]:
        at = dict(self._file.connection.execute("SELECT name, position FROM projections"))
        return [(each, at[each.name]) for each in self.projections if at[each.name] < head]

    def _advance(self, connection: Connection, head: int) -> bool:
        """Applies a batch, and says whether there may be more."""
        if not self._behind(head):
            return False
        with self._file.transaction(durable=False):
            # Read again under the write lock, since another process may have done the work.
            behind = self._behind(head)
            after = min((position for _, position in behind), default=head)
            if self._file.hurried and head - after > LITTLE:
                raise Busy
            upto = min(after + BATCH, head)
            behind = [(each, position) for each, position in behind if position < upto]
            kinds = frozenset(kind for each, _ in behind for kind in each.kinds)
            entries = self._log.between(after, upto, kinds)
            for each, position in behind:
                fresh = [e for e in entries if _among(type(e.event), each.kinds)]
                if fresh := [entry for entry in fresh if entry.position > position]:
                    each.apply(connection, fresh)
            self._file.connection.executemany(_MOVE, [(upto, each.name) for each, _ in behind])
        return upto < head


@cache
def _among(kind: type[Event], kinds: tuple[type[Event], ...]) -> bool:
    return issubclass(kind, kinds)


def _reset(connection: Connection, projection: Projection) -> None:
    projection.tables.drop_all(connection)
    projection.tables.create_all(connection)
    connection.exec_driver_sql(
        "REPLACE INTO projections VALUES (?, ?, 0)", (projection.name, projection.version)
    )
