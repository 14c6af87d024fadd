"""The schedules that are still to fire."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Float,
    MetaData,
    Table,
    Text,
    true,
)

from tamago.application.schedules.timetable import Schedule
from tamago.domain.engine.events import UNKNOWN_CHANNEL, Entry, Lost
from tamago.domain.memory.records import TurnUndone
from tamago.domain.schedules.jobs import (
    ScheduleCreated,
    ScheduleMoved,
    SchedulePaused,
    ScheduleRestored,
)
from tamago.projections.database import Database
from tamago.projections.holds import not_held
from tamago.projections.projection import Projection

_tables = MetaData()

_schedules = Table(
    "schedules",
    _tables,
    Column("id", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("due", Float),
    Column("made", Text, nullable=False),
    sqlite_with_rowid=False,
)

_c = _schedules.c


def _of(channel: str) -> ColumnElement[bool]:
    """A schedule belongs to the chat that made it, and to the one that its jobs run in."""
    return (_c.channel == channel) | (_c.target == channel)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        # A fork's events name the original's schedule, but lie in a channel of their own.
        here = _of(entry.channel)
        change, end = _schedules.update().where(here), _schedules.delete().where(here)
        match entry.event:
            case ScheduleCreated() as made:
                due = made.first_due.timestamp()
                places = (entry.channel, made.to or entry.channel)
                row = (made.id, *places, entry.stream, due, made.model_dump_json())
                connection.execute(_schedules.insert().prefix_with("OR IGNORE").values(row))
            case ScheduleRestored(source=source, made=made, due=time):
                next_due = datetime.fromisoformat(time).timestamp() if time else None
                places = (entry.channel, made.to or entry.channel)
                restored = (made.id, *places, source, next_due, made.model_dump_json())
                connection.execute(_schedules.insert().prefix_with("OR IGNORE").values(restored))
            case ScheduleMoved(schedule=id_, due=""):
                connection.execute(end.where(_c.id == id_))
            case ScheduleMoved(schedule=id_, due=time):
                due = datetime.fromisoformat(time).timestamp()
                connection.execute(change.where(_c.id == id_).values(due=due))
            case SchedulePaused(schedule=id_):
                connection.execute(change.where(_c.id == id_).values(due=None))
            case TurnUndone(record=run):
                connection.execute(end.where(_c.source == run))
            case Lost() as lost if lost.may_be(ScheduleMoved, SchedulePaused, TurnUndone):
                # It may have ended any of them. One that went on is woken by its next move.
                reached = _schedules.update() if entry.channel == UNKNOWN_CHANNEL else change
                connection.execute(reached.values(due=None))


SCHEDULES = Projection(
    "schedules",
    2,
    _tables,
    (ScheduleCreated, ScheduleRestored, ScheduleMoved, SchedulePaused, TurnUndone, Lost),
    _apply,
)


class Schedules:
    def __init__(self, database: Database) -> None:
        self._database = database

    def listed(self, channel: str | None) -> list[Schedule]:
        return self._rows(channel, true())

    def due(self, now: datetime, channel: str | None) -> list[Schedule]:
        return self._rows(channel, (_c.due <= now.timestamp()) & not_held(_c.id))

    def get(self, id_: str) -> Schedule | None:
        return next(iter(self._rows(None, _c.id == id_)), None)

    def _rows(self, channel: str | None, condition: ColumnElement[bool]) -> list[Schedule]:
        query = _schedules.select().where(condition).order_by(_c.due.nulls_last(), _c.id)
        if channel is not None:
            query = query.where(_of(channel))
        with self._database.reading() as connection:
            return [
                Schedule(
                    row.channel,
                    row.source,
                    datetime.fromtimestamp(row.due, UTC) if row.due else None,
                    ScheduleCreated.model_validate_json(row.made),
                )
                for row in connection.execute(query)
            ]
