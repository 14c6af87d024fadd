"""Each chat message with the run that it belongs to. One without a run is in the inbox."""

from collections.abc import Sequence

from sqlalchemy import (
    DDL,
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
from sqlalchemy.event import listen

from tamago.application.chat.views import KnownMessage, Waiting
from tamago.application.ports import EventLog
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.chat.events import (
    ChatMoved,
    MessageReceived,
    MessagesDropped,
    MessageSent,
    MessagesTaken,
)
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.old_topics import OLD_TABLES
from tamago.domain.engine.events import UNKNOWN_CHANNEL, Entry, Lost
from tamago.projections.database import Database
from tamago.projections.holds import HOLDS, not_held
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection

_tables = MetaData()
_WAITING, _MENTIONS = text("run IS NULL"), text("mention = 1")

messages = Table(
    "chat_messages",
    _tables,
    Column("position", Integer, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("id", Text, nullable=False, index=True),
    Column("key", Text, nullable=False),
    Column("mention", Boolean, nullable=False),
    Column("run", Text),
    Index("chat_inbox", "key", sqlite_where=_WAITING),
    Index("chat_mentions", "channel", sqlite_where=_MENTIONS),
)
"""`key` is the stream of a message that came, or the outbox's key of a question that went."""

moves = Table(
    "chat_moves",
    _tables,
    Column("old", Text, primary_key=True),
    Column("new", Text, nullable=False),
)

for _name in OLD_TABLES:
    listen(_tables, "before_create", DDL(f"DROP TABLE IF EXISTS {_name}"))  # type: ignore[no-untyped-call]

_c = messages.c
_TAKE = Prepared(
    messages.update().where(_c.key == bindparam("taken"), _WAITING).values(run=bindparam("by"))
)
_INSERT = Prepared(messages.insert())
_PRUNE = Prepared(messages.delete().where(_c.id == "", _c.run.is_not(None)))
_NEWEST = select(_c.position, _c.run, _c.key, _c.channel).order_by(_c.position.desc()).limit(1)
_BY_ID = Prepared(_NEWEST.where(_c.id == bindparam("id")))
_MENTION = _NEWEST.where(_c.channel == bindparam("channel"), _MENTIONS)
_WHOLE_INBOX = select(_c.position).where(_WAITING)
_INBOX = _WHOLE_INBOX.where(not_held(_c.key))


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    rows: list[dict[str, object]] = []
    taken: dict[str, str] = {}

    def add(entry: Entry, id_: str, key: str, run: str | None, mention: bool = False) -> None:
        row = (entry.position, entry.channel, id_, key, mention, run)
        rows.append(dict(zip(_c.keys(), row, strict=True)))

    for entry in entries:
        match event := entry.event:
            case MessageReceived(message=message):
                add(entry, message.id, entry.stream, None, message.group and message.addressed)
            case MessageSent() if event.id:
                add(entry, event.id, event.item if event.item != event.run else "", event.run)
            case MessagesTaken() | MessageTurnStarted() | InboxChecked():
                taken |= {key: entry.stream for key in event.sources if key not in taken}
            case MessagesDropped():
                taken |= {key: "" for key in event.keys if key not in taken}
            case Lost() if event.may_be(*_TAKERS):
                # It may have taken any message that was waiting, and none may run twice.
                stored = connection.execute(messages.select().where(_WAITING)).mappings()
                waiting = [*map(dict, stored), *rows]
                keys = (
                    r["key"] for r in waiting if entry.channel in (r["channel"], UNKNOWN_CHANNEL)
                )
                taken |= {str(key): "" for key in keys if key not in taken}
            case ChatMoved():
                connection.execute(moves.insert().prefix_with("OR REPLACE"), vars(event))
    _INSERT.run(connection, rows)
    if taken:
        _TAKE.run(connection, [{"taken": key, "by": run} for key, run in taken.items()])
        # Nobody can reply to a message that has no id.
        _PRUNE.run(connection, [{}])


_TAKERS = (MessagesTaken, MessageTurnStarted, InboxChecked, MessagesDropped)
_KINDS = (MessageReceived, MessageSent, ChatMoved, Lost, *_TAKERS)

INBOX = Projection("inbox", 1, _tables, _KINDS, _apply)


class StoredInbox:
    def __init__(self, database: Database, log: EventLog) -> None:
        self._database = database
        self._log = log

    def waiting(self, *, held_too: bool = False) -> list[Waiting]:
        with self._database.reading(INBOX, HOLDS) as connection:
            positions = connection.scalars(_WHOLE_INBOX if held_too else _INBOX).all()
        return [
            Waiting(entry.channel, entry.event.message.but(key=entry.stream))
            for entry in self._log.at(positions)
            if isinstance(entry.event, MessageReceived)
        ]

    def message(self, id_: str) -> KnownMessage | None:
        with self._database.reading(INBOX) as connection:
            row = _BY_ID.first(connection, id=id_) if id_ else None
        if row is None:
            return None
        received = self._received(row.position)
        return KnownMessage(row.run or "", "" if received else row.key, received, row.channel)

    def last_mention(self, channel: str) -> Incoming | None:
        with self._database.reading(INBOX) as connection:
            position = connection.scalar(_MENTION, {"channel": channel})
        return self._received(position) if position else None

    def moves(self) -> dict[str, str]:
        with self._database.reading(INBOX) as connection:
            return {row.old: row.new for row in connection.execute(moves.select())}

    def _received(self, position: int) -> Incoming | None:
        event = self._log.at([position])[0].event
        return event.message if isinstance(event, MessageReceived) else None
