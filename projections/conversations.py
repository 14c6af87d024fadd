"""The web chat's conversations, and which of their turns are on the branch that is shown."""

import json
from collections.abc import Sequence
from itertools import groupby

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
    func,
    select,
)
from sqlalchemy.dialects.sqlite import insert

from tamago.application.chat.conversations import Listed, TurnRow
from tamago.domain.chat.conversations import (
    ConversationArchived,
    ConversationNamed,
    is_conversation,
)
from tamago.domain.chat.summarizing import SummaryStarted
from tamago.domain.engine.events import Entry, RunEnded, RunStarted, milliseconds
from tamago.domain.memory.records import Branched, TurnRedone, TurnUndone
from tamago.domain.text import brief
from tamago.projections.database import Database
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection, among
from tamago.projections.runs import RUNS, runs

LONGEST_TITLE = 80

_tables = MetaData()

_conversations = Table(
    "conversations",
    _tables,
    Column("channel", Text, primary_key=True),
    Column("opening", Text, nullable=False, default=""),
    Column("title", Text, nullable=False, default=""),
    Column("archived", Boolean, nullable=False, default=False),
    Column("position", Integer, nullable=False, default=0),
    Column("at", Integer, nullable=False, default=0),
)
"""`opening` is the start of the first message. `position` and `at` are of the latest news."""

_turns = Table(
    "conversation_turns",
    _tables,
    Column("position", Integer, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("run", Text, nullable=False, unique=True),
    Column("after", Integer),
    Column("branch", Text, nullable=False, default=""),
    Column("undone", Boolean, nullable=False, default=False),
    Index("turns_by_branch", "channel", "branch"),
    Index("turns_by_place", "channel", "after"),
)
"""A person's turn follows the one at `after`, and those that follow the same are its versions.

`branch` is empty for a turn that is shown. Otherwise it is the first run of the turns that left.
"""

_c, _t = _conversations.c, _turns.c
_HERE = _t.channel == bindparam("of")
_LAST_PROMPTED = (
    select(_t.position)
    .where(_HERE, _t.branch == "", _t.after.is_not(None))
    .order_by(_t.position.desc())
    .limit(1)
)
_ROWS = select(_t.run, _t.position, _t.after, _t.undone, runs.c.end_position).join(
    runs, runs.c.id == _t.run
)
_LATEST = _ROWS.where(_HERE, _t.branch == "").order_by(_t.position.desc()).limit(bindparam("most"))
_VERSIONS = (
    select(_t.after, _t.run)
    .where(_HERE, _t.after >= bindparam("first"))
    .order_by(_t.after, _t.position)
)
_LISTED = Prepared(
    select(_c.channel, func.coalesce(func.nullif(_c.title, ""), _c.opening).label("title"))
    .add_columns(_c.archived, _c.position, _c.at)
    .where(_c.position > 0)
    .order_by(_c.position.desc())
)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if is_conversation(entry.channel):
            _fold(connection, entry)


def _fold(connection: Connection, entry: Entry) -> None:
    def change(**values: object) -> None:
        new = insert(_conversations).values(channel=entry.channel, **values)
        connection.execute(new.on_conflict_do_update(set_=values))

    def mark(which: Sequence[str], **values: object) -> None:
        chosen = _turns.update().where(among(_t.run, "runs")).values(values)
        connection.execute(chosen, {"runs": json.dumps(which)})

    news = {"position": entry.position, "at": milliseconds(entry.at), "archived": False}
    match event := entry.event:
        case RunStarted() if not (isinstance(event, SummaryStarted) or event.in_background):
            row = {"position": entry.position, "channel": entry.channel, "run": entry.stream}
            if not event.unprompted:
                row["after"] = connection.scalar(_LAST_PROMPTED, {"of": entry.channel}) or 0
                opening = {} if row["after"] else {"opening": brief(event.title, LONGEST_TITLE)}
                change(**news, **opening)
            connection.execute(_turns.insert(), row)
        case RunEnded(unsent=None):
            # A watcher that finds nothing must not crowd out what was said.
            connection.execute(_turns.delete().where(_t.run == entry.stream, _t.after.is_(None)))
            if connection.scalar(select(_t.position).where(_t.run == entry.stream)):
                change(**news)
        case RunEnded() if connection.scalar(select(_t.position).where(_t.run == entry.stream)):
            change(**news)
        case TurnUndone() | TurnRedone():
            mark([event.record], undone=isinstance(event, TurnUndone))
        case Branched(left=left, taken=taken):
            mark(left, branch=left[0])
            mark(taken, branch="")
        case ConversationNamed(title=title):
            change(title=title)
        case ConversationArchived(archived=archived):
            change(archived=archived)


_KINDS = (
    *(RunStarted, RunEnded, TurnUndone, TurnRedone, Branched),
    *(ConversationNamed, ConversationArchived),
)

CONVERSATIONS = Projection("conversations", 1, _tables, _KINDS, _apply)


class StoredConversations:
    """Reads the two tables. Its methods block."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def listed(self) -> list[Listed]:
        with self._database.reading(CONVERSATIONS) as connection:
            return list(map(Listed._make, _LISTED.rows(connection)))

    def latest(self, channel: str, most: int) -> list[TurnRow]:
        with self._database.reading(CONVERSATIONS, RUNS) as connection:
            rows = connection.execute(_LATEST, {"of": channel, "most": most}).all()
            first = min((row.after for row in rows if row.after is not None), default=None)
            found = connection.execute(_VERSIONS, {"of": channel, "first": first})
            places = {
                after: tuple(row.run for row in versions)
                for after, versions in groupby(found, lambda row: row.after)
            }
        return [
            TurnRow(row.run, row.end_position is not None, row.undone, places.get(row.after, ()))
            for row in reversed(rows)
        ]

    def branch_from(self, channel: str, run: str) -> tuple[str, ...]:
        first = select(_t.position, _t.branch).where(_HERE, _t.run == run, _t.after.is_not(None))
        with self._database.reading(CONVERSATIONS) as connection:
            if (found := connection.execute(first, {"of": channel}).first()) is None:
                return ()
            rest = select(_t.run).where(_HERE, _t.branch == found.branch)
            rest = rest.where(_t.position >= found.position).order_by(_t.position)
            return tuple(connection.scalars(rest, {"of": channel}))

    def shown_version(self, channel: str, run: str) -> str | None:
        place = select(_t.after).where(_HERE, _t.run == run).correlate(None).scalar_subquery()
        shown = select(_t.run).where(_HERE, _t.after == place, _t.branch == "")
        with self._database.reading(CONVERSATIONS) as connection:
            return next(map(str, connection.scalars(shown, {"of": channel})), None)
