"""The ids of the work that a restore has set aside. The queries that find work leave it out."""

from collections.abc import Sequence

from sqlalchemy import Column, ColumnElement, Connection, MetaData, Table, Text, select

from tamago.domain.engine.events import Entry
from tamago.domain.history.holds import HoldLifted, WorkHeld
from tamago.projections.database import Database
from tamago.projections.projection import Projection, execute_many

_holds = Table("holds", MetaData(), Column("id", Text, primary_key=True), sqlite_with_rowid=False)
_IDS = select(_holds.c.id)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for event in (entry.event for entry in entries):
        if isinstance(event, WorkHeld):
            rows = [{"id": id_} for id_ in event.ids]
            execute_many(connection, _holds.insert().prefix_with("OR IGNORE"), rows)
        elif isinstance(event, HoldLifted):
            connection.execute(_holds.delete().where(_holds.c.id.in_(event.ids)))


HOLDS = Projection("holds", 1, _holds.metadata, (WorkHeld, HoldLifted), _apply)


def not_held(id_: ColumnElement[str]) -> ColumnElement[bool]:
    """A condition for a query that reads HOLDS as well as its own projection."""
    return id_.not_in(_IDS)


def held_ids(database: Database) -> set[str]:
    with database.reading(HOLDS) as connection:
        return set(connection.scalars(_IDS))
