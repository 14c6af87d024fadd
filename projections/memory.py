"""The memory DAG, and where each channel stands in it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Float,
    Integer,
    MetaData,
    Table,
    Text,
    bindparam,
    func,
    select,
)

from tamago.domain.events import Entry
from tamago.domain.memory import (
    ANCESTOR_LEVELS,
    BUSY_GAP,
    ConversationStarted,
    Memory,
    ModelChosen,
    TurnRemembered,
    latest_count,
)
from tamago.projections.database import Database, Projection
from tamago.projections.runs import timestamp

_tables = MetaData()

records = Table(
    "memory_records",
    _tables,
    Column("id", Text, nullable=False, unique=True),
    Column("in_channel", Text, nullable=False, index=True),
    Column("out_channel", Text, nullable=False),
    Column("parents", Text, nullable=False),
    Column("children", Text, nullable=False, default="[]"),
    Column("input", Text, nullable=False),
    Column("output", Text, nullable=False),
    Column("input_intents", Text, nullable=False, default=""),
    Column("compacted_actions", Text, nullable=False),
    Column("timestamp", Text, nullable=False),
    Column("position", Integer, primary_key=True),
    Column("hidden", Boolean, nullable=False),
)

channels = Table(
    "channels",
    _tables,
    Column("channel", Text, primary_key=True),
    Column("head", Text, nullable=False),
    Column("floor", Integer, nullable=False),
    Column("stretch", Integer, nullable=False),
    Column("last_at", Float, nullable=False),
    Column("model", Text, nullable=False),
)

_c = records.c
_INSERT = records.insert()
_ADOPT = (
    records.update()
    .where(_c.id == bindparam("parent"))
    .values(children=func.json_insert(_c.children, "$[#]", bindparam("child")))
)
_PLACE = channels.select().where(channels.c.channel == bindparam("channel"))
_SAVE_PLACE = channels.insert().prefix_with("OR REPLACE")
_VISIBLE = select(_c.id, _c.position, _c.parents, _c.input, _c.output, _c.compacted_actions).where(
    _c.in_channel == bindparam("channel"), ~_c.hidden
)
_LATEST = (
    _VISIBLE.where(_c.position > bindparam("floor"))
    .order_by(_c.position.desc())
    .limit(bindparam("count"))
)
_BY_ID = _VISIBLE.where(_c.id == bindparam("id"))


@dataclass
class Place:
    """Records up to `floor` are of earlier conversations. `stretch` counts the busy turns."""

    channel: str
    head: str = ""
    floor: int = 0
    stretch: int = 0
    last_at: float = 0.0
    model: str = ""

    @classmethod
    def of(cls, connection: Connection, channel: str) -> "Place":
        return cls(*(connection.execute(_PLACE, {"channel": channel}).first() or [channel]))

    def stretch_at(self, now: datetime) -> int:
        return self.stretch if now.timestamp() - self.last_at < BUSY_GAP.total_seconds() else 0


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    places = {channel: Place.of(connection, channel) for channel in {e.channel for e in entries}}
    rows, links = [], []
    for entry in entries:
        place = places[entry.channel]
        match entry.event:
            case ConversationStarted():
                place.head, place.floor, place.stretch = "", entry.position, 0
            case ModelChosen(model=model):
                place.model = model
            case TurnRemembered() as turn:
                rows.append(_row(entry, turn))
                links += [{"parent": parent, "child": entry.stream} for parent in turn.parents]
                if not turn.hidden:
                    place.head, place.stretch = entry.stream, place.stretch_at(entry.at) + 1
                    place.last_at = entry.at.timestamp()
    if rows:
        connection.execute(_INSERT, rows)
    if links:
        connection.execute(_ADOPT, links)
    connection.execute(_SAVE_PLACE, [asdict(place) for place in places.values()])


def _row(entry: Entry, turn: TurnRemembered) -> dict[str, object]:
    return {
        "id": entry.stream,
        "in_channel": entry.channel,
        "out_channel": turn.out_channel,
        "parents": json.dumps(turn.parents),
        "input": turn.input,
        "output": turn.output,
        "compacted_actions": json.dumps(turn.actions, ensure_ascii=False),
        "timestamp": timestamp(entry),
        "position": entry.position,
        "hidden": turn.hidden,
    }


MEMORY = Projection(
    "memory", 1, _tables, (TurnRemembered, ConversationStarted, ModelChosen), _apply
)


class Memories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def place(self, channel: str) -> Place:
        with self._database.reading() as connection:
            return Place.of(connection, channel)

    def window(
        self, channel: str, parent: str, now: datetime
    ) -> tuple[tuple[str, ...], tuple[Memory, ...]]:
        with self._database.reading() as connection:
            place = Place.of(connection, channel)
            count = latest_count(place.stretch_at(now))
            asked = {"channel": channel, "floor": place.floor, "count": count + ANCESTOR_LEVELS}
            # In a line of turns the ancestors are simply the next oldest, so one query has all.
            loaded = {row[0]: row for row in connection.execute(_LATEST, asked)}
            chosen: set[str] = set()
            level = {*list(loaded)[:count], parent} - {""}
            for _ in range(ANCESTOR_LEVELS + 1):
                for missing in level - loaded.keys():
                    found = connection.execute(_BY_ID, {"channel": channel, "id": missing})
                    loaded.update((row[0], row) for row in found)
                level &= loaded.keys()
                chosen |= level
                level = {up for id_ in level for up in json.loads(loaded[id_][2])} - chosen
        head = parent if parent in chosen else place.head
        rows = sorted((loaded[id_] for id_ in chosen), key=lambda row: row[1])
        window = (
            Memory(id=id_, input=said, output=reply, actions=json.loads(actions))
            for id_, _, _, said, reply, actions in rows
        )
        return (head,) if head else (), tuple(window)
