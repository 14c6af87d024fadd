"""What each chat is owed, and every question that is open."""

from collections.abc import Sequence
from functools import cache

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

from tamago.application.chat.views import Delivery
from tamago.application.ports import EventLog
from tamago.domain.agent.outages import OutageAnnounced
from tamago.domain.agent.questions import AskPerson, PersonAnswered
from tamago.domain.chat.events import (
    AnswerGiven,
    MessageSent,
    SendAbandoned,
    SendBegun,
    SendRefused,
)
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.engine.events import Entry, RunEnded, RunStarted, StepInterrupted
from tamago.projections.database import Database
from tamago.projections.holds import HOLDS, not_held
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection

outbox = Table(
    "outbox",
    MetaData(),
    Column("key", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("run", Text, nullable=False, index=True),
    Column("address", Text, nullable=False),
    Column("start", Integer),
    Column("content", Integer),
    Column("due", Boolean, nullable=False),
    Column("sent", Integer, nullable=False),
    Column("unsure", Boolean, nullable=False),
    Column("preview", Text, nullable=False),
    Column("preview_key", Text, nullable=False),
    Column("answer", Text),
)
"""`start` and `content` are positions in the log, and items go out in the order of `content`.

A question has its step's `address`, and stays until that step ends. Any other item leaves once it
is sent. A result's key is its run's id, and its row holds the run's one preview.
"""

_c = outbox.c
_KEY, _RUN = _c.key == bindparam("item"), _c.run == bindparam("of")
_AT, _TO = _c.address == bindparam("at"), _c.channel == bindparam("to")
_INSERT = Prepared(outbox.insert())
_NEW = {"address": "", "start": None, "content": None, "due": False, "answer": None}
_UNBEGUN = {"sent": 0, "unsure": False, "preview": "", "preview_key": ""}
_SETTLE = Prepared(outbox.delete().where(_KEY, _c.address == ""))
_CLOSE = outbox.delete().where(_RUN, _AT)
_CLOSE_ALL = Prepared(outbox.delete().where(_RUN, _c.address != ""))
_RUNS, _DUE = Prepared(select(_c.run)), select(_c.channel, _c.run).where(_c.due, not_held(_c.run))
_OWED = _DUE.with_only_columns(_c.channel).distinct()

_result = outbox.alias("result")
_ITEMS = (
    select(outbox, _result.c.preview.label("shown"), _result.c.preview_key.label("begun"))
    .outerjoin(_result, _result.c.key == _c.run)
    .order_by(_c.content)
)
_ITEM, _QUESTION = Prepared(_ITEMS.where(_KEY)), Prepared(_ITEMS.where(_RUN, _AT))
_QUESTIONS = Prepared(_ITEMS.where(_TO, _c.address != ""))
_UNSENT = Prepared(_ITEMS.where(_c.due, _c.address == ""))
_FIRST_DUE = _ITEMS.where(_TO, _c.due, not_held(_c.run)).limit(1)
_NEXT, _NEXT_BUT_QUESTIONS = Prepared(_FIRST_DUE), Prepared(_FIRST_DUE.where(_c.address == ""))


@cache
def _change_of(*columns: str) -> Prepared:
    return Prepared(outbox.update().where(_KEY).values({name: bindparam(name) for name in columns}))


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    def change(item: str, **values: object) -> None:
        _change_of(*values).run(connection, [{"item": item, **values}])

    def settle(item: str) -> None:
        if not _SETTLE.run(connection, [{"item": item}]):
            change(item, due=False)

    def add(entry: Entry, key: str, **values: object) -> None:
        listed.add(entry.stream)
        row = {"key": key, "channel": entry.channel, "run": entry.stream, **values}
        _INSERT.run(connection, [_NEW | _UNBEGUN | row])

    listed = set(_RUNS.values(connection))
    for entry in entries:
        run, step = entry.stream, {"of": entry.stream, "at": entry.address}
        match event := entry.event:
            case RunStarted(deliver=True):
                add(entry, run, start=entry.position)
            case RunEnded() if run in listed:
                _CLOSE_ALL.run(connection, [{"of": run}])
                change(run, content=entry.position, due=True)
            case AskPerson():
                connection.execute(_CLOSE, step)
                start = connection.scalar(select(_c.start).where(_KEY), {"item": run})
                asked = {"address": entry.address, "content": entry.position, "start": start}
                add(entry, f"{run}.{entry.version}", due=start is not None, **asked)
            case Remarked() | LoopEnded() | OutageAnnounced() if run in listed:
                if start := connection.scalar(select(_c.start).where(_KEY), {"item": run}):
                    said = {"content": entry.position, "start": start}
                    add(entry, f"{run}.{entry.version}", due=True, **said)
            case PersonAnswered() | StepInterrupted() if run in listed:
                connection.execute(_CLOSE, step)
            case AnswerGiven():
                change(event.question, answer=event.text, due=False)
            case SendBegun():
                change(event.item, unsure=True, preview_key=event.preview_key)
            case SendRefused():
                change(event.item, unsure=False, preview_key="")
            case SendAbandoned():
                settle(event.item)
            case MessageSent() if event.item:
                if event.last:
                    settle(event.item)
                else:
                    change(event.item, sent=event.part, unsure=False)
                # Any item takes the preview away, or the result would appear above it.
                change(event.run, preview="" if event.part else event.id, preview_key="")


_KINDS = (
    *(RunStarted, RunEnded, AskPerson, PersonAnswered, StepInterrupted),
    *(Remarked, LoopEnded, OutageAnnounced),
    *(AnswerGiven, SendBegun, SendRefused, MessageSent, SendAbandoned),
)

OUTBOX = Projection("outbox", 2, outbox.metadata, _KINDS, _apply)


class StoredOutbox:
    def __init__(self, database: Database, log: EventLog) -> None:
        self._database = database
        self._log = log

    def due(self) -> Sequence[tuple[str, str]]:
        with self._database.reading(OUTBOX, HOLDS) as connection:
            return [(row.channel, row.run) for row in connection.execute(_DUE)]

    def owed(self) -> Sequence[str]:
        with self._database.reading(OUTBOX, HOLDS) as connection:
            return connection.scalars(_OWED).all()

    def unsent(self) -> list[Delivery]:
        """Every item that is ready to be sent, held or not, except for questions."""
        return self._items(_UNSENT)

    def next_in(self, channel: str, *, questions: bool = True) -> Delivery | None:
        return next(
            iter(self._items(_NEXT if questions else _NEXT_BUT_QUESTIONS, to=channel)), None
        )

    def item(self, key: str) -> Delivery | None:
        return next(iter(self._items(_ITEM, item=key)), None)

    def question(self, run: str, address: str) -> Delivery | None:
        return next(iter(self._items(_QUESTION, of=run, at=address)), None)

    def questions_in(self, channel: str) -> list[Delivery]:
        return self._items(_QUESTIONS, to=channel)

    def _items(self, query: Prepared, **values: str) -> list[Delivery]:
        with self._database.reading(OUTBOX, HOLDS) as connection:
            rows = query.rows(connection, **values)
        items = []
        for row in rows:
            entries = self._log.at(list(filter(None, (row.start, row.content))))
            events = {entry.position: entry.event for entry in entries}
            first, content = events.get(row.start), events.get(row.content)
            started = first if isinstance(first, RunStarted) else None
            state = (row.sent, bool(row.unsure), row.shown or "", row.answer, row.begun or "")
            items.append(Delivery(row.key, row.channel, row.run, started, content, *state))
        return items
