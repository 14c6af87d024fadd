"""What each chat is owed: the results of runs, and their open questions."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    Text,
    bindparam,
    select,
)

from tamago.application.ports import EventLog
from tamago.application.telegram.ports import Owed
from tamago.domain.agent.questions import AskPerson, PersonAnswered
from tamago.domain.engine.events import Entry, RunEnded, RunStarted, StepInterrupted
from tamago.domain.telegram.events import (
    AnswerGiven,
    MessageSent,
    SendAbandoned,
    SendBegun,
    SendRefused,
)
from tamago.domain.telegram.places import place_of
from tamago.projections.database import Database
from tamago.projections.projection import Prepared, Projection

outbox = Table(
    "telegram_outbox",
    MetaData(),
    Column("key", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("run", Text, nullable=False, index=True),
    Column("address", Text, nullable=False),
    Column("start", Integer, nullable=False),
    Column("content", Integer),
    Column("due", Boolean, nullable=False),
    Column("sent", Integer, nullable=False),
    Column("unsure", Boolean, nullable=False),
    Column("preview", Integer, nullable=False),
    Column("answer", Text),
)
"""A result's key is its run's id. It leaves once it is sent, and a question once it is closed.

A run has one preview, which is kept with its result.
"""


class _Row(NamedTuple):
    key: str
    channel: str
    run: str
    address: str
    start: int
    content: int | None = None
    due: bool = False
    sent: int = 0
    unsure: bool = False
    preview: int = 0
    answer: str | None = None


_c = outbox.c
_KEY, _RUN = _c.key == bindparam("item"), _c.run == bindparam("of")
_AT = _c.address == bindparam("at")
_INSERT = Prepared(outbox.insert())
_SETTLE = Prepared(outbox.delete().where(_KEY, _c.address == ""))
_CLOSE = Prepared(outbox.delete().where(_RUN, _AT))
_CLOSE_ALL = Prepared(outbox.delete().where(_RUN, _c.address != ""))
_ITEM, _QUESTION = Prepared(outbox.select().where(_KEY)), Prepared(outbox.select().where(_RUN, _AT))
_NEXT = Prepared(outbox.select().where(_c.due, _c.channel == bindparam("to")).order_by(_c.content))
_CHANNELS = select(_c.channel).where(_c.due).distinct()
_UNFINISHED = select(_c.run, _c.channel).where(_c.content.is_(None)).order_by(_c.start)


@cache
def _update(*columns: str) -> Prepared:
    return Prepared(outbox.update().where(_KEY), *columns)


def _first(connection: Connection, query: Prepared, **values: str) -> _Row | None:
    row = query.run(connection, **values).fetchone()
    return _Row(*row) if row else None


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    def change(item: str, **values: object) -> None:
        _update(*values).run(connection, item=item, **values)

    def settle(item: str) -> None:
        if not _SETTLE.run(connection, item=item).rowcount:
            change(item, due=False)

    for entry in entries:
        run = entry.stream
        match event := entry.event:
            case _ if place_of(entry.channel) is None:
                pass
            case RunStarted(deliver=True):
                _INSERT(connection, [_Row(run, entry.channel, run, "", entry.position)._asdict()])
            case RunEnded():
                _CLOSE_ALL.run(connection, of=run)
                change(run, content=entry.position, due=True)
            case AskPerson():
                _open_question(connection, entry)
            case PersonAnswered() | StepInterrupted():
                _CLOSE.run(connection, of=run, at=entry.address)
            case AnswerGiven():
                change(event.question, answer=event.text)
            case SendBegun() | SendRefused():
                change(event.item, unsure=isinstance(event, SendBegun))
            case SendAbandoned():
                settle(event.item)
            case MessageSent(item=""):
                pass
            case MessageSent():
                if event.last:
                    settle(event.item)
                else:
                    change(event.item, sent=event.part, unsure=False)
                # A question too takes the preview away, or the result would appear above it.
                change(event.run, preview=0 if event.part else event.number)


def _open_question(connection: Connection, entry: Entry) -> None:
    run = entry.stream
    if result := _first(connection, _ITEM, item=run):
        _CLOSE.run(connection, of=run, at=entry.address)
        row = _Row(f"{run}.{entry.version}", result.channel, run, entry.address, result.start)
        _INSERT(connection, [row._replace(content=entry.position, due=True)._asdict()])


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
        return self._owed(_NEXT, to=channel)

    def item(self, key: str) -> Owed | None:
        return self._owed(_ITEM, item=key)

    def question(self, run: str, address: str) -> Owed | None:
        return self._owed(_QUESTION, of=run, at=address)

    def _owed(self, query: Prepared, **values: str) -> Owed | None:
        with self._database.reading(OUTBOX) as connection:
            row = _first(connection, query, **values)
            if row is None:
                return None
            result = _first(connection, _ITEM, item=row.run) or row
        start, *content = self._log.at([row.start, row.content or row.start])
        state = (row.sent, bool(row.unsure), result.preview, row.answer)
        return Owed(row.key, row.channel, row.run, start, content[0] if content else None, *state)
