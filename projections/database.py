"""Keeps the projections in step with the log."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

from sqlalchemy import Connection, MetaData, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from tamago.application.ports import EventLog
from tamago.domain.errors import StoreError
from tamago.domain.events import Entry, Event

BATCH = 2000
"""Events per transaction, so that a rebuild never keeps a live process from recording."""


@dataclass(frozen=True)
class Projection:
    """`apply` folds entries of `kinds`, in log order, into its tables; batching must not matter.

    Raise `version` whenever the tables or the fold change, and it rebuilds itself.
    """

    name: str
    version: int
    tables: MetaData
    kinds: tuple[type[Event], ...]
    apply: Callable[[Connection, Sequence[Entry]], None]


class Database:
    def __init__(self, path: Path, log: EventLog, lock_timeout: float) -> None:
        self.projections: list[Projection] = []
        """Applied in this order. Add to it before the first read."""
        self._path = path
        self._log = log
        self._lock = threading.RLock()
        self._engine = create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(path, timeout=lock_timeout, check_same_thread=False),
            poolclass=StaticPool,
            isolation_level="AUTOCOMMIT",
        )

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection on which the projections hold everything recorded so far."""
        with self._guarded():
            head = self._log.head()
            while min(self._positions().values(), default=head) < head:
                with _transaction(self._connection):
                    self._advance(head)
            yield self._connection

    def catch_up(self) -> None:
        with self.reading():
            pass

    def rebuild(self, change: Callable[[sqlite3.Connection], None] | None = None) -> None:
        """`change` alters the log, in the same transaction that drops what was made of it."""
        with self._guarded(), _transaction(self._connection):
            if change:
                change(cast(sqlite3.Connection, self._connection.connection.driver_connection))
            for projection in self.projections:
                _reset(self._connection, projection)
        self.catch_up()

    def close(self) -> None:
        with self._lock:
            if connection := vars(self).pop("_connection", None):
                connection.close()
            self._engine.dispose()

    @cached_property
    def _connection(self) -> Connection:
        connection = self._engine.connect()
        connection.exec_driver_sql("PRAGMA synchronous=NORMAL")
        if self._outdated(connection):
            with _transaction(connection):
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

    def _positions(self) -> dict[str, int]:
        rows = self._connection.exec_driver_sql("SELECT name, position FROM projections").all()
        ours = {each.name for each in self.projections}
        return {name: position for name, position in rows if name in ours}

    def _advance(self, head: int) -> None:
        # Read again under the write lock, since another process may have done the work.
        positions = self._positions()
        after = min(positions.values())
        if after >= head:
            return
        upto = min(after + BATCH, head)
        behind = [each for each in self.projections if positions[each.name] < upto]
        entries = self._log.between(after, upto, {kind for each in behind for kind in each.kinds})
        for each in behind:
            kinds, position = set(each.kinds), positions[each.name]
            if fresh := [
                entry
                for entry in entries
                if entry.position > position and not kinds.isdisjoint(type(entry.event).__mro__)
            ]:
                each.apply(self._connection, fresh)
        self._connection.exec_driver_sql(
            "UPDATE projections SET position = ? WHERE name = ?", [(upto, p.name) for p in behind]
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except DBAPIError as error:
                raise StoreError(f"Cannot use the database {self._path}: {error.orig}.") from error


@contextmanager
def _transaction(connection: Connection) -> Iterator[None]:
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    try:
        yield
        connection.exec_driver_sql("COMMIT")
    except BaseException:
        connection.connection.rollback()
        raise


def _reset(connection: Connection, projection: Projection) -> None:
    projection.tables.drop_all(connection)
    projection.tables.create_all(connection)
    connection.exec_driver_sql(
        "REPLACE INTO projections VALUES (?, ?, 0)", (projection.name, projection.version)
    )
