"""Keeps the projections in step with the log."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

from sqlalchemy import Connection, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from tamago.application.ports import EventLog
from tamago.domain.errors import StoreError
from tamago.domain.events import Event
from tamago.projections.projection import Projection, driver

BATCH = 2000
"""Events per transaction, so that a rebuild never keeps a live process from recording."""

LITTLE = 100
"""The most events that a caller on the event loop may have to project."""

_BACKLOG = "SELECT (SELECT max(rowid) FROM stored_events) - min(position) FROM projections"
_MOVE = "UPDATE projections SET position = ? WHERE name = ?"


class Database:
    def __init__(self, path: Path, log: EventLog, lock_timeout: float) -> None:
        self.projections: list[Projection] = []
        """Applied in this order. Add to it before the first read."""
        self._path = path
        self._log = log
        self._lock = threading.RLock()
        self._seen = 0
        self._probe = sqlite3.connect(path, timeout=0, check_same_thread=False)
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
            version = self._data_version()
            if version != self._seen:
                head = self._log.head()
                while self._advance(head):
                    pass
                self._seen = version
            yield self._connection

    def ready(self) -> bool:
        """Whether nobody holds the write lock, and the projections are at most a little behind."""
        if not (self._seen and self._lock.acquire(blocking=False)):
            return False
        try:
            self._probe.execute("BEGIN IMMEDIATE")
            [(backlog,)] = self._probe.execute(_BACKLOG)
            return (backlog or 0) <= LITTLE
        except sqlite3.Error:
            return False
        finally:
            self._probe.rollback()
            self._lock.release()

    def catch_up(self) -> None:
        with self.reading():
            pass

    def rebuild(self, change: Callable[[sqlite3.Connection], None] | None = None) -> None:
        """`change` alters the log, in the same transaction that drops what was made of it."""
        with self._guarded(), _transaction(self._connection):
            self._seen = 0
            if change:
                change(driver(self._connection))
            for projection in self.projections:
                _reset(self._connection, projection)
        self.catch_up()

    def close(self) -> None:
        with self._lock:
            if connection := vars(self).pop("_connection", None):
                connection.close()
            self._engine.dispose()
            self._probe.close()

    @cached_property
    def _connection(self) -> Connection:
        connection = self._engine.connect()
        connection.exec_driver_sql("PRAGMA synchronous=NORMAL")
        connection.exec_driver_sql("PRAGMA cache_size=-1024")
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

    def _data_version(self) -> int:
        """It changes whenever another connection commits, the log's own included."""
        return int(driver(self._connection).execute("PRAGMA data_version").fetchone()[0])

    def _behind(self, head: int) -> list[tuple[Projection, int]]:
        at = dict(driver(self._connection).execute("SELECT name, position FROM projections"))
        return [(each, at[each.name]) for each in self.projections if at[each.name] < head]

    def _advance(self, head: int) -> bool:
        """Applies a batch, and says whether there may be more."""
        if not self._behind(head):
            return False
        with _transaction(self._connection):
            # Read again under the write lock, since another process may have done the work.
            behind = self._behind(head)
            after = min((position for _, position in behind), default=head)
            upto = min(after + BATCH, head)
            behind = [(each, position) for each, position in behind if position < upto]
            kinds = frozenset(kind for each, _ in behind for kind in each.kinds)
            entries = self._log.between(after, upto, kinds)
            for each, position in behind:
                fresh = [e for e in entries if _among(type(e.event), each.kinds)]
                if fresh := [entry for entry in fresh if entry.position > position]:
                    each.apply(self._connection, fresh)
            moved = [(upto, each.name) for each, _ in behind]
            driver(self._connection).executemany(_MOVE, moved)
        return upto < head

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (DBAPIError, sqlite3.Error) as error:
                cause = getattr(error, "orig", error)
                raise StoreError(f"Cannot use the database {self._path}: {cause}.") from error


@cache
def _among(kind: type[Event], kinds: tuple[type[Event], ...]) -> bool:
    return issubclass(kind, kinds)


@contextmanager
def _transaction(connection: Connection) -> Iterator[None]:
    driver(connection).execute("BEGIN IMMEDIATE")
    try:
        yield
        driver(connection).commit()
    except BaseException:
        driver(connection).rollback()
        raise


def _reset(connection: Connection, projection: Projection) -> None:
    projection.tables.drop_all(connection)
    projection.tables.create_all(connection)
    connection.exec_driver_sql(
        "REPLACE INTO projections VALUES (?, ?, 0)", (projection.name, projection.version)
    )
