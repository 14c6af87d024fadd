"""Keeps the projections in step with the log."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, cached_property
from typing import Protocol, TypeVar

from sqlalchemy import (
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    Text,
    bindparam,
    create_mock_engine,
    inspect,
    select,
)
from sqlalchemy.schema import DropTable, ExecutableDDLElement

from tamago.application.ports import Busy, EventLog
from tamago.domain.engine.events import Entry, Event
from tamago.projections.borrowing import borrowed
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection

T = TypeVar("T")

BATCH = 2000
"""Events per transaction, so that a rebuild never keeps another process from recording."""

LAG = 100
"""The events by which a projection may trail while nobody reads it, since batches cost less."""

_progress = Table(
    "projections",
    MetaData(),
    Column("name", Text, primary_key=True),
    Column("version", Integer),
    Column("position", Integer),
    sqlite_with_rowid=False,
)
_POSITIONS = Prepared(select(_progress.c.name, _progress.c.position))
_START = Prepared(_progress.insert().prefix_with("OR REPLACE"))
_MOVE = Prepared(
    _progress.update().where(_progress.c.name == bindparam("of")).values(position=bindparam("to"))
)


class File(AbstractContextManager[None], Protocol):
    """The log's own connection, to be used within `with`. It is `hurried` within `at_once`."""

    connection: sqlite3.Connection
    hurried: bool

    def at_once(self, work: Callable[[], T]) -> T: ...

    def transaction(self, *, durable: bool) -> AbstractContextManager[None]: ...

    def revision(self) -> object: ...

    def rewritten(self) -> None: ...


class Database:
    def __init__(self, file: File, log: EventLog) -> None:
        self.projections: list[Projection] = []
        """Applied in this order. Add to it before the first read."""
        self.lag: float = LAG
        self._file = file
        self._log = log
        self._revision: object = None
        """The revision of the file for which the two below hold."""
        self._right: dict[str, int] = {}
        """How far each projection is known to be right, which may be past its stored position."""
        self._all_stored = 0

    @contextmanager
    def reading(self, *needed: Projection) -> Iterator[Connection]:
        """A connection on which these projections, or else all, hold everything recorded so far."""
        with self._file:
            self._catch_up(needed)
            yield self._connection

    def catch_up(self) -> None:
        with self._file:
            self._catch_up(())

    def keep_up(self) -> None:
        with self._file:
            self._catch_up([each for each in self.projections if each.eager])

    def at_once(self, work: Callable[[], T]) -> T:
        return self._file.at_once(work)

    def rebuild(self, change: Callable[[sqlite3.Connection], None] | None = None) -> None:
        """`change` alters the log, in the same transaction that drops what was made of it."""
        with self._file:
            connection, self._revision = self._connection, None
            with self._file.transaction(durable=True):
                if change:
                    change(self._file.connection)
                    self._file.rewritten()
                for projection in self.projections:
                    self._reset(connection, projection)
        self.catch_up()

    def close(self) -> None:
        with self._file:
            if connection := vars(self).pop("_connection", None):
                connection.close()

    @cached_property
    def _connection(self) -> Connection:
        connection = borrowed(self._file.connection)
        if self._outdated(connection):
            with self._file.transaction(durable=False):
                _progress.create(connection, checkfirst=True)
                for projection in self._outdated(connection):
                    self._reset(connection, projection)
        return connection

    def _outdated(self, connection: Connection) -> list[Projection]:
        tables = set(inspect(connection).get_table_names())
        if "projections" not in tables:
            return self.projections
        versions = {row.name: row.version for row in connection.execute(_progress.select())}
        return [
            each
            for each in self.projections
            if versions.get(each.name) != each.version or not tables.issuperset(each.tables.tables)
        ]

    def _reset(self, connection: Connection, projection: Projection) -> None:
        for statement in _statements_to_remake(projection.tables):
            self._file.connection.execute(statement)
        _START.run(
            connection, [{"name": projection.name, "version": projection.version, "position": 0}]
        )

    def _catch_up(self, needed: Sequence[Projection]) -> None:
        if self._file.hurried and self._revision is None:
            raise Busy
        revision, head = self._file.revision(), self._log.head()
        if revision != self._revision:
            self._right = self._positions()
            self._all_stored = min(self._right[each.name] for each in self.projections)
        everything = not needed or head - self._all_stored > self.lag
        behind = [
            each
            for each in (self.projections if everything else needed)
            if self._right[each.name] < head
        ]
        if everything:
            while self._all_stored < head:
                self._all_stored = self._advance(self.projections, head)
        elif behind and self._fresh(behind, min(self._right[each.name] for each in behind), head):
            while self._advance(behind, head) < head:
                pass
        self._right.update((each.name, head) for each in behind)
        self._revision = revision

    def _positions(self) -> dict[str, int]:
        return dict(_POSITIONS.rows(self._connection))

    def _fresh(self, projections: Sequence[Projection], after: int, upto: int) -> list[Entry]:
        kinds = frozenset(kind for each in projections for kind in each.kinds)
        return self._log.between(after, upto, kinds)

    def _advance(self, projections: Sequence[Projection], head: int) -> int:
        """Applies a batch, and says how far they all have come."""
        with self._file.transaction(durable=False):
            # Read under the write lock, since another process may have done or undone the work.
            at = self._positions()
            after = min(at[each.name] for each in projections)
            if self._file.hurried and head - after > 2 * LAG:
                raise Busy
            upto = min(after + BATCH, head)
            behind = [each for each in projections if at[each.name] < upto]
            entries = self._fresh(behind, after, upto) if behind else []
            for each in behind:
                fresh = [e for e in entries if _among(type(e.event), each.kinds)]
                if fresh := [entry for entry in fresh if entry.position > at[each.name]]:
                    each.apply(self._connection, fresh)
            _MOVE.run(self._connection, [{"of": each.name, "to": upto} for each in behind])
        return upto


@cache
def _among(kind: type[Event], kinds: tuple[type[Event], ...]) -> bool:
    return issubclass(kind, kinds)


@cache
def _statements_to_remake(tables: MetaData) -> list[str]:
    """Writes the SQL once, since tests, reruns and evaluations open many fresh databases."""
    statements: list[str] = []

    def keep(statement: ExecutableDDLElement, *_: object) -> None:
        if isinstance(statement, DropTable):
            statement = DropTable(statement.element, if_exists=True)
        statements.append(str(statement.compile(dialect=recorder.dialect)))

    recorder = create_mock_engine("sqlite://", keep)
    tables.drop_all(recorder, checkfirst=False)
    tables.create_all(recorder, checkfirst=False)
    return statements
