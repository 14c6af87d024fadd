"""Each channel's full record, as references into the log."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, select

from tamago.application.ports import EventLog
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.agent.questions import AskPerson, InboxChecked, PersonAnswered
from tamago.domain.chat.commands import CommandAnswered, RunCommand
from tamago.domain.engine.events import Entry, RunEnded, RunStarted, StepInterrupted
from tamago.domain.tools import CallTool, ToolReturned
from tamago.projections.database import Database
from tamago.projections.projection import Projection, execute_many

PAGE = 500

tapes = Table(
    "tapes",
    MetaData(),
    Column("channel", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    sqlite_with_rowid=False,
)

_INSERT = tapes.insert()

_KINDS = (
    RunStarted,
    InboxChecked,
    ModelAnswered,
    CallTool,
    ToolReturned,
    RunCommand,
    CommandAnswered,
    AskPerson,
    PersonAnswered,
    StepInterrupted,
    RunEnded,
)

_NOTHING_NEW = InboxChecked.model_construct()


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    kept = (entry for entry in entries if entry.event != _NOTHING_NEW)
    rows = [{"channel": entry.channel, "position": entry.position} for entry in kept]
    execute_many(connection, _INSERT, rows)


TAPES = Projection("tapes", 1, tapes.metadata, _KINDS, _apply)


class Tapes:
    def __init__(self, database: Database, log: EventLog) -> None:
        self._database = database
        self._log = log

    def read(self, channel: str, *, last: int | None = None) -> list[Entry]:
        """Oldest first."""
        query = select(tapes.c.position).where(tapes.c.channel == channel)
        with self._database.reading() as connection:
            positions = connection.scalars(
                query.order_by(tapes.c.position.desc()).limit(last)
            ).all()
        return self._log.at(positions)

    def scan(self, channel: str, *, backwards: bool = False) -> Iterator[Entry]:
        """The whole tape, read a page at a time."""
        place = tapes.c.position
        first = select(place).where(tapes.c.channel == channel).limit(PAGE)
        query = first = first.order_by(place.desc() if backwards else place)
        while True:
            with self._database.reading() as connection:
                page = connection.scalars(query).all()
            if not page:
                return
            yield from self._log.at(page)[:: -1 if backwards else 1]
            query = first.where(place < page[-1] if backwards else place > page[-1])
