"""The fold that fills the memory DAG and its search index."""

import json
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection, func

from tamago.domain.engine.events import Entry, milliseconds
from tamago.domain.memory.records import (
    ConversationStarted,
    MemoryRecord,
    ModelChosen,
    RecordImported,
    TurnRemembered,
    TurnUndone,
)
from tamago.domain.memory.words import indexable
from tamago.projections.memory.tables import ChannelState, records
from tamago.projections.projection import Projection, driver
from tamago.projections.runs import timestamp

_INSERT = f"INSERT OR IGNORE INTO memory_records VALUES ({', '.join('?' * len(records.c))})"
_ADOPT = (
    "UPDATE memory_records SET children = json_insert(children, '$[#]', ?)"
    " WHERE id = ? AND position < ?"
)
_as_json = lru_cache(maxsize=1)(json.JSONEncoder(ensure_ascii=False).encode)
"""Most lists are empty, like the one before."""


class _Fold:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._states: dict[str, ChannelState] = {}
        self._rows: list[tuple[object, ...]] = []
        self._links: list[tuple[str, str, int]] = []
        self._texts: list[tuple[int, str]] = []

    def apply(self, entry: Entry) -> None:
        if entry.channel not in self._states:
            self._states[entry.channel] = ChannelState.of(self._connection, entry.channel)
        state = self._states[entry.channel]
        now = max(milliseconds(entry.at), state.last_at, state.floor_at)
        match entry.event:
            case TurnRemembered() as turn:
                if not turn.hidden:
                    state.head, state.stretch = entry.stream, state.stretch_at(entry.at) + 1
                state.last_at = now
                self._add(state, _record(entry, turn), entry.position, now, hidden=turn.hidden)
            case RecordImported(record=record):
                at = min(milliseconds(datetime.fromisoformat(record.timestamp)), now)
                if at >= max(state.last_at, state.floor_at):
                    state.head = record.id
                state.last_at = max(state.last_at, at)
                self._add(state, record, entry.position, at, hidden=False)
            case TurnUndone() as undone:
                self._undo(state, undone)
            case ConversationStarted():
                state.head, state.floor, state.floor_at, state.stretch = "", entry.position, now, 0
            case ModelChosen(model=model):
                state.model = model

    def save(self) -> None:
        states = [tuple(vars(state).values()) for state in self._states.values()]
        for statement, rows in (
            (_INSERT, self._rows),
            (_ADOPT, self._links),
            # Out of order, each row would cost the index a segment of its own.
            ("INSERT INTO memory_index (rowid, words) VALUES (?, ?)", sorted(self._texts)),
            ("REPLACE INTO channels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", states),
        ):
            if rows:
                driver(self._connection).executemany(statement, rows)
        self._rows, self._links, self._texts = [], [], []

    def _add(
        self, state: ChannelState, record: MemoryRecord, position: int, at: int, *, hidden: bool
    ) -> None:
        slot = state.next_slot(position, at)
        fields = [_as_json(v) if type(v) is tuple else v for v in vars(record).values()]
        self._rows.append((*fields, position, at, slot, hidden, False))
        self._links += [(record.id, parent, position) for parent in record.parents]
        reply = "\n".join([record.output, *record.compacted_actions])
        said = f"{record.input}\n{record.input_intents}"
        self._texts += [(slot, indexable(said)), (slot + 1, indexable(reply))]

    def _undo(self, state: ChannelState, undone: TurnUndone) -> None:
        self.save()
        hide = (
            records.update().where(records.c.id == undone.record).values(hidden=True, undone=True)
        )
        head = self._connection.scalar(hide.returning(func.json_extract(records.c.parents, "$[0]")))
        if not undone.retried:
            latest = state.latest(self._connection, ~records.c.hidden)
            head = latest and latest.id
        state.head, state.stretch = head or "", max(state.stretch - 1, 0)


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
    records.metadata,
    (TurnRemembered, RecordImported, TurnUndone, ConversationStarted, ModelChosen),
    _apply,
    public=True,
)
