"""What a projection is, and the quick ways to run its statements."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from sqlalchemy import ClauseElement, Connection, Executable, MetaData
from sqlalchemy.dialects import sqlite

from tamago.domain.engine.events import Entry, Event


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
    public: bool = False
    """Whether other programs read its tables, so that it must not trail a run that has ended."""


def execute_many(
    connection: Connection, statement: Executable, rows: Collection[Mapping[str, object]]
) -> None:
    """Runs a statement for each row. Given no rows, SQLAlchemy would run it once."""
    if rows:
        connection.execute(statement, list(rows))


def driver(connection: Connection) -> sqlite3.Connection:
    """For the statements of every turn, where SQLAlchemy would take longer than SQLite does."""
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


class Prepared:
    """A statement that is compiled once, and then run on the driver with plain values."""

    def __init__(self, statement: ClauseElement, *columns: str) -> None:
        self._statement, self._columns = statement, list(columns) or None

    def __call__(self, connection: Connection, rows: Iterable[Mapping[str, object]]) -> None:
        driver(connection).executemany(self._compiled[0], rows)

    def run(self, connection: Connection, **values: object) -> sqlite3.Cursor:
        sql, constants = self._compiled
        return driver(connection).execute(sql, constants | values)

    @cached_property
    def _compiled(self) -> tuple[str, dict[str, object]]:
        named = sqlite.dialect(paramstyle="named")
        compiled = self._statement.compile(dialect=named, column_keys=self._columns)
        given = (compiled.params or {}).items()
        return str(compiled), {name: value for name, value in given if value is not None}
