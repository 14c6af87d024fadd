"""The typed lines that are still waiting for a run."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, select

from tamago.application.ports import EventLog
from tamago.domain.chat.typed_lines import LinesDropped, LinesTaken, LineTyped
from tamago.domain.engine.events import Entry
from tamago.projections.database import Database
from tamago.projections.projection import Projection

lines = Table(
    "typed_lines",
    MetaData(),
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False),
)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if isinstance(entry.event, LinesTaken | LinesDropped):
            connection.execute(lines.delete().where(lines.c.id.in_(entry.event.sources)))
        else:
            connection.execute(lines.insert(), {"position": entry.position, "id": entry.stream})


TYPED_LINES = Projection(
    "typed_lines", 1, lines.metadata, (LineTyped, LinesTaken, LinesDropped), _apply
)


def waiting_lines(database: Database, log: EventLog) -> list[Entry]:
    """Oldest first."""
    with database.reading() as connection:
        positions = connection.scalars(select(lines.c.position)).all()
    return log.at(positions)
