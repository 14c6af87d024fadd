"""What each chat is owed: the results of runs, and their open questions."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Integer,
    MetaData,
    Select,
    Table,
    Text,
    bindparam,
    select,
)

from tamago.application.ports import EventLog
from tamago.application.telegram.ports import Owed
from tamago.domain.events import Entry, RunEnded, RunStarted, StepInterrupted
from tamago.domain.people import AskPerson, PersonAnswered
from tamago.domain.telegram.events import (
    AnswerGiven,
    MessageSent,
    SendAbandoned,
    SendBegun,
    SendRefused,
)
from tamago.domain.telegram.places import place_of
from tamago.projections.database import Database
from tamago.projections.projection import Projection

outbox = Table(
    "telegram_outbox",
    MetaData(),
    Column("key", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("run", Text, nullable=False, index=True),
    Column("address", Text, nullable=False, default=""),
    Column("start", Integer, nullable=False),
    Column("content", Integer),
    Column("due", Boolean, nullable=False, default=False),
    Column("sent", Integer, nullable=False, default=0),
    Column("unsure", Boolean, nullable=False, default=False),
    Column("preview", Integer, nullable=False, default=0),
    Column("answer", Text),
)
"""A result's key is its run's id. It leaves once it is sent, and a question once it is closed.

A run has one preview, which is kept with its result.
"""

_c = outbox.c
_KEY, _RUN = _c.key == bindparam("item"), _c.run == bindparam("of")
_AT = _c.address == bindparam("at")
_INSERT, _UPDATE = outbox.insert(), outbox.update().where(_KEY)
_SETTLE = outbox.delete().where(_KEY, _c.address == "")
_CLOSE, _CLOSE_ALL = outbox.delete().where(_RUN, _AT), outbox.delete().where(_RUN, _c.address != "")
_ITEM, _QUESTION = outbox.select().where(_KEY), outbox.select().where(_RUN, _AT)
_NEXT = outbox.select().where(_c.due, _c.channel == bindparam("channel")).order_by(_c.content)
_CHANNELS = select(_c.channel).where(_c.due).distinct()
_UNFINISHED = select(_c.run, _c.channel).where(_c.content.is_(None)).order_by(_c.start)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    def change(item: str, **values: object) -> None:
        connection.execute(_UPDATE, {"item": item, **values})

    for entry in entries:
        run = entry.stream
        match event := entry.event:
            case _ if place_of(entry.channel) is None:
                pass
            case RunStarted(deliver=True):
                row = {"key": run, "channel": entry.channel, "run": run, "start": entry.position}
                connection.execute(_INSERT, row)
            case RunEnded():
                connection.execute(_CLOSE_ALL, {"of": run})
                change(run, content=entry.position, due=True)
            case AskPerson():
                _open_question(connection, entry)
            case PersonAnswered() | StepInterrupted():
                connection.execute(_CLOSE, {"of": run, "at": entry.address})
            case AnswerGiven():
                change(event.question, answer=event.text)
            case SendBegun() | SendRefused():
                change(event.item, unsure=isinstance(event, SendBegun))
            case SendAbandoned():
                _settle(connection, event.item)
            case MessageSent(item=""):
                pass
            case MessageSent():
                if event.last:
                    _settle(connection, event.item)
                else:
                    change(event.item, sent=event.part, unsure=False)
                # A question too takes the preview away, or the result would appear above it.
                change(event.run, preview=0 if event.part else event.number)


def _settle(connection: Connection, item: str) -> None:
    if not connection.execute(_SETTLE, {"item": item}).rowcount:
        connection.execute(_UPDATE, {"item": item, "due": False})


def _open_question(connection: Connection, entry: Entry) -> None:
    run = entry.stream
    if result := connection.execute(_ITEM, {"item": run}).first():
        connection.execute(_CLOSE, {"of": run, "at": entry.address})
        own = {"key": f"{run}.{entry.version}", "address": entry.address, "content": entry.position}
        place = {"channel": result.channel, "run": run, "start": result.start}
        connection.execute(_INSERT, own | place | {"due": True})


_KINDS = (
    *(RunStarted, RunEnded, AskPerson, PersonAnswered, StepInterrupted),
    *(AnswerGiven, SendBegun, SendRefused, MessageSent, SendAbandoned),
)

OUTBOX = Projection("telegram_outbox", 2, outbox.metadata, _KINDS, _apply)


class Debts:
    def __init__(self, database: Database, log: EventLog) -> None:
        self._database = database
        self._log = log

    def channels(self) -> list[str]:
        with self._database.reading(OUTBOX) as connection:
            return list(connection.scalars(_CHANNELS))

    def runs(self) -> set[str]:
        """Those with something to send."""
        with self._database.reading(OUTBOX) as connection:
            return set(connection.scalars(select(_c.run).where(_c.due)))

    def unfinished(self) -> list[tuple[str, str]]:
        with self._database.reading(OUTBOX) as connection:
            return [(row.run, row.channel) for row in connection.execute(_UNFINISHED)]

    def next_in(self, channel: str) -> Owed | None:
        return self._first(_NEXT, channel=channel)

    def item(self, key: str) -> Owed | None:
        return self._first(_ITEM, item=key)

    def question(self, run: str, address: str) -> Owed | None:
        return self._first(_QUESTION, of=run, at=address)

    def _first(self, query: Select[*tuple[Any, ...]], **values: str) -> Owed | None:
        with self._database.reading(OUTBOX) as connection:
            row = connection.execute(query, values).first()
            if row is None:
                return None
            result = connection.execute(_ITEM, {"item": row.run}).first() or row
        start, *content = self._log.at([row.start, row.content or row.start])
        state = (row.sent, row.unsure, result.preview, row.answer)
        return Owed(row.key, row.channel, row.run, start, content[0] if content else None, *state)
