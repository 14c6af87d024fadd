"""The tables of the memory DAG and its search index."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import (
    DDL,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    bindparam,
    event,
    select,
    text,
    tuple_,
)

from tamago.domain.engine.events import milliseconds
from tamago.domain.memory.records import BUSY_GAP, MemoryRecord
from tamago.projections.prepared import Prepared
from tamago.projections.projection import among

CHANNEL_BITS = 32
"""Slots above these bits tell the channel, so one channel's search reads one range of the index."""

JOBS_THAT_SPOKE = text("schedule != '' AND hidden = 0")

_tables = MetaData()

records = Table(
    "memory_records",
    _tables,
    Column("id", Text, nullable=False, unique=True),
    Column("in_channel", Text, nullable=False),
    Column("out_channel", Text, nullable=False),
    Column("parents", Text, nullable=False),
    Column("children", Text, nullable=False),
    Column("input", Text, nullable=False),
    Column("output", Text, nullable=False),
    Column("input_intents", Text, nullable=False),
    Column("compacted_actions", Text, nullable=False),
    Column("timestamp", Text, nullable=False),
    Column("position", Integer, primary_key=True),
    # Milliseconds that put a channel's records in order, whatever the clock or an import says.
    Column("at", Integer, nullable=False),
    Column("slot", Integer, nullable=False, unique=True),
    Column("hidden", Boolean, nullable=False),
    Column("undone", Boolean, nullable=False),
    Column("schedule", Text, nullable=False),
    # A job that said nothing. It is hidden too, from all but its schedule's later jobs.
    Column("silent", Boolean, nullable=False),
    # What `hidden` was, while the record is on a branch that the conversation has left.
    Column("was_hidden", Boolean),
    Index("records_by_time", "in_channel", "at"),
    Index("records_by_schedule", "in_channel", "schedule", "at"),
    # With `hidden` it narrows more than the index by time, which SQLite might otherwise prefer.
    Index("records_of_jobs", "in_channel", "hidden", "at", sqlite_where=JOBS_THAT_SPOKE),
)

channels = Table(
    "channels",
    _tables,
    Column("channel", Text, primary_key=True),
    Column("head", Text, nullable=False),
    Column("model", Text, nullable=False),
    *(
        Column(name, Integer, nullable=False)
        for name in ("floor", "floor_at", "stretch", "last_at", "count", "slot", "slot_at")
    ),
    sqlite_with_rowid=False,
)


def add_word_index(tables: MetaData, name: str) -> None:
    """Adds an FTS5 index to the tables. It holds no text, only which rows have each stem."""
    create = (
        f"CREATE VIRTUAL TABLE {name} USING"
        " fts5(words, content='', detail=none, columnsize=0, tokenize='porter ascii')"
    )
    # Small pages and early merges waste the least space when rows come a few at a time.
    tune = f"INSERT INTO {name} ({name}, rank) VALUES ('pgsz', 1000), ('automerge', 2)"
    drop = f"DROP TABLE IF EXISTS {name}"
    for moment, statement in (
        ("after_create", create),
        ("after_create", tune),
        ("before_drop", drop),
    ):
        event.listen(tables, moment, DDL(statement))  # type: ignore[no-untyped-call]


add_word_index(_tables, "memory_index")

WHOLE = select(*(records.c[name] for name in MemoryRecord.model_fields))
"""The columns that `record_of` reads."""

_CHANNELS = Prepared(channels.select().where(among(channels.c.channel, "channels")))
_CHANNEL = Prepared(channels.select().where(channels.c.channel == bindparam("channel")))
_GAP = BUSY_GAP.total_seconds() * 1000
_NEVER = -(1 << 62)


def record_of(row: Sequence[str]) -> MemoryRecord:
    lists = ("parents", "children", "compacted_actions")
    fields = zip(MemoryRecord.model_fields, row, strict=False)
    return MemoryRecord.model_validate({k: json.loads(v) if k in lists else v for k, v in fields})


@dataclass
class ChannelState:
    """The state of a channel's memory. Records up to the floor are of earlier conversations.

    `stretch` counts the busy turns, and `slot` is that of the record added last.
    """

    channel: str
    head: str = ""
    model: str = ""
    floor: int = 0
    floor_at: int = _NEVER
    stretch: int = 0
    last_at: int = _NEVER
    count: int = 0
    slot: int = 0
    slot_at: int = 0

    @classmethod
    def of(cls, connection: Connection, channel: str) -> "ChannelState":
        found = _CHANNEL.first(connection, channel=channel)
        return cls(*found) if found else cls(channel)

    @classmethod
    def of_all(cls, connection: Connection, names: Collection[str]) -> list["ChannelState"]:
        """Gives the states of those channels that have one."""
        rows = _CHANNELS.rows(connection, channels=json.dumps(list(names)))
        return [cls(*row) for row in rows]

    def latest(self, connection: Connection, among: ColumnElement[bool]) -> MemoryRecord | None:
        """The present conversation's latest record that meets the condition."""
        c = records.c
        present = (
            c.in_channel == self.channel,
            tuple_(c.at, c.position) > (self.floor_at, self.floor),
        )
        query = WHOLE.where(*present, among).order_by(c.at.desc(), c.position.desc()).limit(1)
        row = connection.execute(query).first()
        return record_of(row) if row else None

    def stretch_at(self, now: datetime, cache_lifetime: timedelta = BUSY_GAP) -> int:
        """Gives the turns of the present stretch, which a silence as long as the lifetime ends."""
        silence = milliseconds(now) - self.last_at
        return self.stretch if silence < cache_lifetime.total_seconds() * 1000 else 0

    def next_slot(self, position: int, at: int) -> int:
        if not self.slot:
            self.slot = position << CHANNEL_BITS
        elif abs(at - self.slot_at) < _GAP:
            self.slot += 2
        else:
            self.slot += 4  # The gap tells the ranking that the conversation paused.
        self.count, self.slot_at = self.count + 1, at
        return self.slot
