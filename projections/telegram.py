"""Who may talk to the bot, and each message with its run. One without a run is in the inbox."""

from collections.abc import Sequence

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    bindparam,
    select,
    text,
)

from tamago.application.ports import EventLog
from tamago.application.telegram.ports import Known
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.engine.events import Entry
from tamago.domain.telegram.events import (
    ChatMoved,
    MessageDropped,
    MessageReceived,
    MessageSent,
    RoleChanged,
    StopObeyed,
)
from tamago.domain.telegram.incoming import Incoming, Role
from tamago.domain.telegram.turn import TelegramTurnStarted
from tamago.projections.database import Database
from tamago.projections.projection import Prepared, Projection

_tables = MetaData()
_WAITING = text("run IS NULL")

messages = Table(
    "telegram_messages",
    _tables,
    Column("position", Integer, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("bot", Integer, nullable=False),
    Column("chat", Integer, nullable=False),
    Column("number", Integer, nullable=False),
    Column("key", Text, nullable=False),
    Column("addressed", Boolean, nullable=False),
    Column("run", Text),
    Index("telegram_numbers", "chat", "number"),
    Index("telegram_inbox", "key", sqlite_where=_WAITING),
    Index("telegram_mentions", "channel", sqlite_where=text("addressed = 1 AND chat < 0")),
)

people = Table(
    "telegram_people",
    MetaData(),
    Column("user", Integer, primary_key=True),
    Column("role", Text),
)

moves = Table(
    "telegram_moves",
    _tables,
    Column("old", Integer, primary_key=True),
    Column("new", Integer, nullable=False),
)

_c = messages.c
_INSERT = Prepared(messages.insert())
_TAKE = Prepared(messages.update().where(_c.key == bindparam("taken"), _WAITING), "run")
_PEOPLE = Prepared(people.select().where(people.c.role.is_not(None)))
_NEWEST = select(_c.position, _c.run, _c.key).order_by(_c.position.desc()).limit(1)
_NUMBERED = _NEWEST.where(*(_c[name] == bindparam(name) for name in ("bot", "chat", "number")))
_MENTION = _NEWEST.where(_c.channel == bindparam("channel"), text("addressed = 1 AND chat < 0"))


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    rows: list[dict[str, object]] = []
    taken: dict[str, str] = {}
    for entry in entries:
        match event := entry.event:
            case MessageReceived(message=message):
                rows.append(_row(entry, message, message.key, None, message.addressed))
            case MessageSent():
                question = event.item if event.item != event.run else ""
                rows.append(_row(entry, event, question, event.run, False))
            case TelegramTurnStarted() | InboxChecked():
                taken |= {key: entry.stream for key in event.sources if key not in taken}
            case StopObeyed() | MessageDropped():
                taken.setdefault(event.message, "")
            case ChatMoved():
                connection.execute(moves.insert().prefix_with("OR REPLACE"), vars(event))
    _INSERT(connection, rows)
    _TAKE(connection, ({"taken": key, "run": run} for key, run in taken.items()))


def _row(
    entry: Entry, message: Incoming | MessageSent, key: str, run: str | None, addressed: bool
) -> dict[str, object]:
    place = {"bot": message.bot, "chat": message.chat, "number": message.number}
    known = {"key": key, "run": run, "addressed": addressed}
    return {"position": entry.position, "channel": entry.channel, **place, **known}


_KINDS = (
    MessageReceived,
    MessageSent,
    TelegramTurnStarted,
    InboxChecked,
    StopObeyed,
    MessageDropped,
    ChatMoved,
)

TELEGRAM = Projection("telegram", 1, _tables, _KINDS, _apply)


def _admit(connection: Connection, entries: Sequence[Entry]) -> None:
    connection.execute(people.insert().prefix_with("OR REPLACE"), [vars(e.event) for e in entries])


PEOPLE = Projection("telegram_people", 1, people.metadata, (RoleChanged,), _admit)
"""Apart, since every turn reads it and few change it."""


class Chats:
    def __init__(self, database: Database, log: EventLog) -> None:
        self._database = database
        self._log = log

    def people(self) -> dict[int, Role]:
        with self._database.reading(PEOPLE) as connection:
            return dict(_PEOPLE.run(connection))

    def moves(self) -> dict[int, int]:
        with self._database.reading(TELEGRAM) as connection:
            return {row.old: row.new for row in connection.execute(moves.select())}

    def message(self, bot: int, chat: int, number: int) -> Known | None:
        with self._database.reading(TELEGRAM) as connection:
            asked = {"bot": bot, "chat": chat, "number": number}
            row = connection.execute(_NUMBERED, asked).first()
        if row is None:
            return None
        received = self._received(row.position)
        return Known(row.run or "", "" if received else row.key, received)

    def last_mention(self, channel: str) -> Incoming | None:
        with self._database.reading(TELEGRAM) as connection:
            position = connection.scalar(_MENTION, {"channel": channel})
        return self._received(position) if position else None

    def waiting(self) -> list[tuple[str, Incoming]]:
        with self._database.reading(TELEGRAM) as connection:
            positions = connection.scalars(select(_c.position).where(_WAITING)).all()
        entries = self._log.at(positions)
        return [
            (e.channel, e.event.message) for e in entries if isinstance(e.event, MessageReceived)
        ]

    def _received(self, position: int) -> Incoming | None:
        event = self._log.at([position])[0].event
        return event.message if isinstance(event, MessageReceived) else None
