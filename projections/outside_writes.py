"""The times at which files may have been written from outside."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from sqlalchemy import Column, Connection, Integer, MetaData, Table, bindparam

from tamago.domain.engine.events import Entry
from tamago.domain.guards.events import OutsideWrote
from tamago.projections.database import Database
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection, execute_many

_spans = Table(
    "outside_writes",
    MetaData(),
    Column("first", Integer, nullable=False),
    Column("last", Integer, nullable=False, index=True),
)
_NEAR = Prepared(
    _spans.select().where(
        _spans.c.last >= bindparam("earliest"), _spans.c.first <= bindparam("latest")
    )
)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    execute_many(connection, _spans.insert(), [vars(entry.event) for entry in entries])


OUTSIDE_WRITES = Projection("outside_writes", 1, _spans.metadata, (OutsideWrote,), _apply)


def written_from_outside(database: Database, times: Iterable[int]) -> bool:
    """Tells whether any of the times at which files changed lies in a recorded span."""
    if not (ordered := sorted(times)):
        return False
    with database.reading(OUTSIDE_WRITES) as connection:
        spans = _NEAR.rows(connection, earliest=ordered[0], latest=ordered[-1])
    return any(ordered[bisect_left(ordered, first)] <= last for first, last in spans)
