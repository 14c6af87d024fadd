"""Statements that every turn runs, which SQLAlchemy writes once and the driver then runs.

Executing one through SQLAlchemy takes several times as long as SQLite needs to answer it.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, cast

from sqlalchemy import ClauseElement, Connection
from sqlalchemy.dialects import sqlite

_DIALECT = sqlite.dialect(paramstyle="named")


class Prepared:
    """A statement whose values pass as SQLite has them: a Boolean is read as 0 or 1.

    An insert needs a value for every column, since no default is filled in.
    """

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._row: Any = None

    def rows(self, connection: Connection, /, **parameters: object) -> list[Any]:
        """Runs a query, and gives its rows as named tuples."""
        cursor = self._cursor(connection, parameters)
        if self._row is None:
            names = [column[0] for column in cursor.description]
            self._row = namedtuple("Row", names, rename=True)  # type: ignore[misc]
        return list(map(self._row._make, cursor))

    def first(self, connection: Connection, /, **parameters: object) -> Any:
        """Gives a query's first row, or None."""
        return next(iter(self.rows(connection, **parameters)), None)

    def values(self, connection: Connection, /, **parameters: object) -> list[Any]:
        """Gives the values of a query that has one column."""
        return [value for (value,) in self._cursor(connection, parameters)]

    def run(self, connection: Connection, rows: Iterable[Mapping[str, object]]) -> int:
        """Runs a change once for each row of parameters, and counts the rows that it changed."""
        return sum(self._cursor(connection, row).rowcount for row in rows)

    def _cursor(self, connection: Connection, parameters: Mapping[str, object]) -> sqlite3.Cursor:
        sql, constants = self._compiled
        driver = cast("sqlite3.Connection", connection.connection.driver_connection)
        return driver.execute(sql, {**constants, **parameters})

    @cached_property
    def _compiled(self) -> tuple[str, dict[str, object]]:
        """The SQL, and the values that the statement holds itself."""
        compiled = self._statement.compile(dialect=_DIALECT)
        given = (compiled.params or {}).items()
        return str(compiled), {name: value for name, value in given if value is not None}
