"""What a projection is."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Executable, MetaData, bindparam, func, select

from tamago.domain.engine.events import Entry, Event


@dataclass(frozen=True)
class Projection:
    """A read model. `apply` folds entries of `kinds`, in order and in batches of any size.

    Raise `version` whenever the tables or the fold change, and it rebuilds itself.
    """

    name: str
    version: int
    tables: MetaData
    kinds: tuple[type[Event], ...]
    apply: Callable[[Connection, Sequence[Entry]], None]
    eager: bool = False
    """Whether it is brought up to date as each run ends, for other programs or the next turn."""


def execute_many(
    connection: Connection, statement: Executable, rows: Collection[Mapping[str, object]]
) -> None:
    """Runs a statement for each row. Given no rows, SQLAlchemy would run it once."""
    if rows:
        connection.execute(statement, list(rows))


def among(column: ColumnElement[str], parameter: str) -> ColumnElement[bool]:
    """As `in_`, for a parameter that is a JSON list.

    The list may be of any length, and the statement is not written anew for each execution.
    """
    return column.in_(select(func.json_each(bindparam(parameter)).table_valued("value")))
