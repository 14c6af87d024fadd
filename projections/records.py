"""The tables of the memory DAG and its search index, and the fold that fills them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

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
    event,
)

from tamago.domain.assistant.ranking import SITTING
from tamago.domain.assistant.words import indexable
from tamago.domain.events import Entry
from tamago.domain.memory import (
    BUSY_GAP,
    ConversationStarted,
    MemoryRecord,
    ModelChosen,
    RecordImported,
    TurnRemembered,
    TurnUndone,
)
from tamago.projections.database import Projection
from tamago.projections.runs import timestamp

CHANNEL_BITS = 32
"""Slots above these bits tell the channel, so one channel's search reads one range of the index."""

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
    Index("records_by_time", "in_channel", "at"),
)

Table(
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

# It holds no text, only which utterances have each stem.
_INDEX = (
    "CREATE VIRTUAL TABLE memory_index USING"
    " fts5(words, content='', detail=none, columnsize=0, tokenize='porter ascii')"
)
for _moment, _statement in (
    ("after_create", _INDEX),
    ("before_drop", "DROP TABLE IF EXISTS memory_index"),
):
    event.listen(_tables, _moment, DDL(_statement))  # type: ignore[no-untyped-call]

CURRENT = "in_channel = ? AND (at, position) > (?, ?)"
NEWEST_FIRST = "ORDER BY at DESC, position DESC"

_INSERT = f"INSERT OR IGNORE INTO memory_records VALUES ({', '.join('?' * len(records.c))})"
_ADOPT = (
    "UPDATE memory_records SET children = json_insert(children, '$[#]', ?)"
    " WHERE id = ? AND position < ?"
)


def milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1000)


_GAP = BUSY_GAP.total_seconds() * 1000


@dataclass
class Place:
    """Where a channel stands. Records up to the floor are of earlier conversations.

    `stretch` counts the busy turns, and `slot` is that of the record added last.
    """

    channel: str
    head: str = ""
    model: str = ""
    floor: int = 0
    floor_at: int = -(1 << 62)
    stretch: int = 0
    last_at: int = -(1 << 62)
    count: int = 0
    slot: int = 0
    slot_at: int = 0

    @classmethod
    def of(cls, connection: Connection, channel: str) -> "Place":
        found = connection.exec_driver_sql("SELECT * FROM channels WHERE channel = ?", (channel,))
        return cls(*(found.first() or [channel]))

    @property
    def current(self) -> tuple[str, int, int]:
        """The values for `CURRENT`, which selects the present conversation."""
        return self.channel, self.floor_at, self.floor

    def stretch_at(self, now: datetime) -> int:
        return self.stretch if milliseconds(now) - self.last_at < _GAP else 0

    def next_slot(self, position: int, at: int) -> int:
        if not self.slot:
            self.slot = position << CHANNEL_BITS
        elif abs(at - self.slot_at) < _GAP:
            self.slot += 2
        else:
            self.slot = (self.slot // SITTING + 1) * SITTING
        self.count, self.slot_at = self.count + 1, at
        return self.slot


class _Fold:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._places: dict[str, Place] = {}
        self._rows: list[tuple[object, ...]] = []
        self._links: list[tuple[str, str, int]] = []
        self._texts: list[tuple[int, str]] = []

    def apply(self, entry: Entry) -> None:
        if entry.channel not in self._places:
            self._places[entry.channel] = Place.of(self._connection, entry.channel)
        place = self._places[entry.channel]
        now = max(milliseconds(entry.at), place.last_at, place.floor_at)
        match entry.event:
            case TurnRemembered() as turn:
                if not turn.hidden:
                    place.head, place.stretch = entry.stream, place.stretch_at(entry.at) + 1
                place.last_at = now
                self._add(place, _record(entry, turn), entry.position, now, hidden=turn.hidden)
            case RecordImported(record=record):
                at = min(milliseconds(datetime.fromisoformat(record.timestamp)), now)
                if at >= max(place.last_at, place.floor_at):
                    place.head = record.id
                place.last_at = max(place.last_at, at)
                self._add(place, record, entry.position, at, hidden=False)
            case TurnUndone() as undone:
                self._undo(place, undone)
            case ConversationStarted():
                place.head, place.floor, place.floor_at, place.stretch = "", entry.position, now, 0
            case ModelChosen(model=model):
                place.model = model

    def save(self) -> None:
        places = [tuple(vars(place).values()) for place in self._places.values()]
        for statement, rows in (
            (_INSERT, self._rows),
            (_ADOPT, self._links),
            # Out of order, each row would cost the index a segment of its own.
            ("INSERT INTO memory_index (rowid, words) VALUES (?, ?)", sorted(self._texts)),
            ("REPLACE INTO channels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", places),
        ):
            if rows:
                self._connection.exec_driver_sql(statement, rows)
        self._rows, self._links, self._texts = [], [], []

    def _add(
        self, place: Place, record: MemoryRecord, position: int, at: int, *, hidden: bool
    ) -> None:
        slot = place.next_slot(position, at)
        fields = (_LIST(v) if isinstance(v, tuple) else v for v in vars(record).values())
        self._rows.append((*fields, position, at, slot, hidden, False))
        self._links += [(record.id, parent, position) for parent in record.parents]
        reply = "\n".join([record.output, *record.compacted_actions])
        said = f"{record.input}\n{record.input_intents}"
        self._texts += [(slot, indexable(said)), (slot + 1, indexable(reply))]

    def _undo(self, place: Place, undone: TurnUndone) -> None:
        self.save()
        run = self._connection.exec_driver_sql
        parent = run(
            "UPDATE memory_records SET hidden = 1, undone = 1 WHERE id = ?"
            " RETURNING json_extract(parents, '$[0]')",
            (undone.record,),
        ).scalar()
        latest = f"SELECT id FROM memory_records WHERE {CURRENT} AND NOT hidden {NEWEST_FIRST}"
        head = parent if undone.retried else run(f"{latest} LIMIT 1", place.current).scalar()
        place.head, place.stretch = head or "", max(place.stretch - 1, 0)


_LIST = json.JSONEncoder(ensure_ascii=False).encode


def _record(entry: Entry, turn: TurnRemembered) -> MemoryRecord:
    return MemoryRecord(
        id=entry.stream,
        in_channel=entry.channel,
        out_channel=turn.out_channel,
        parents=turn.parents,
        input=turn.input,
        output=turn.output,
        compacted_actions=turn.actions,
        timestamp=timestamp(entry),
    )


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    fold = _Fold(connection)
    for entry in entries:
        fold.apply(entry)
    fold.save()


MEMORY = Projection(
    "memory",
    3,
    _tables,
    (TurnRemembered, RecordImported, TurnUndone, ConversationStarted, ModelChosen),
    _apply,
)
