"""The fold that fills the memory DAG and its search index."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, text

from tamago.domain.engine.events import Entry, milliseconds
from tamago.domain.memory.records import (
    Branched,
    CacheExpired,
    ConversationStarted,
    MemoryRecord,
    ModelChosen,
    RecordImported,
    TurnRedone,
    TurnRemembered,
    TurnUndone,
)
from tamago.domain.memory.words import keywords
from tamago.projections.memory.tables import ChannelState, channels, records
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection, among
from tamago.projections.runs import timestamp

_c = records.c
_INSERT = Prepared(records.insert().prefix_with("OR IGNORE"))
_ADOPT = Prepared(
    records.update()
    .where(_c.id == bindparam("parent"), _c.position < bindparam("before"))
    .values(children=func.json_insert(_c.children, "$[#]", bindparam("child")))
)
_INDEX = Prepared(text("INSERT INTO memory_index (rowid, words) VALUES (:slot, :words)"))
_UNMARKED = {"hidden": False, "was_hidden": None, "undone": False, "silent": False, "schedule": ""}
_SAVE_STATE = Prepared(channels.insert().prefix_with("OR REPLACE"))


class _Fold:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._states: dict[str, ChannelState] = {}
        self._rows: list[dict[str, object]] = []
        self._links: list[dict[str, object]] = []
        self._texts: list[tuple[int, str]] = []

    def apply(self, entry: Entry) -> None:
        if entry.channel not in self._states:
            self._states[entry.channel] = ChannelState.of(self._connection, entry.channel)
        state = self._states[entry.channel]
        now = max(milliseconds(entry.at), state.last_at, state.floor_at)
        match entry.event:
            case TurnRemembered() as turn:
                if not (turn.hidden or turn.schedule):
                    state.head, state.stretch = entry.stream, state.stretch_at(entry.at) + 1
                state.last_at = now
                silent = turn.silent and bool(turn.schedule)
                marks = {
                    "hidden": turn.hidden or silent,
                    "silent": silent,
                    "schedule": turn.schedule,
                }
                self._add(state, _record(entry, turn), entry.position, now, marks)
            case RecordImported(record=record):
                at = min(milliseconds(datetime.fromisoformat(record.timestamp)), now)
                if at >= max(state.last_at, state.floor_at):
                    state.head = record.id
                state.last_at = max(state.last_at, at)
                self._add(state, record, entry.position, at, {})
            case TurnUndone() as undone:
                self._undo(state, undone)
            case TurnRedone() as redone:
                self._redo(state, redone)
            case Branched() as branched:
                self._branch(state, branched)
            case ConversationStarted():
                state.head, state.floor, state.floor_at, state.stretch = "", entry.position, now, 0
            case CacheExpired():
                state.stretch = 0
            case ModelChosen(model=model):
                state.model = model

    def save(self) -> None:
        # Out of order, each row would cost the index a segment of its own.
        texts = [{"slot": slot, "words": words} for slot, words in sorted(self._texts)]
        _INSERT.run(self._connection, self._rows)
        _ADOPT.run(self._connection, self._links)
        _INDEX.run(self._connection, texts)
        _SAVE_STATE.run(self._connection, [vars(each) for each in self._states.values()])
        self._rows, self._links, self._texts = [], [], []

    def _add(
        self,
        state: ChannelState,
        record: MemoryRecord,
        position: int,
        at: int,
        marks: Mapping[str, object],
    ) -> None:
        slot = state.next_slot(position, at)
        row = {
            name: json.dumps(value, ensure_ascii=False) if type(value) is tuple else value
            for name, value in vars(record).items()
        }
        row |= {"position": position, "at": at, "slot": slot, **_UNMARKED, **marks}
        self._rows.append(row)
        self._links += [
            {"child": record.id, "parent": parent, "before": position} for parent in record.parents
        ]
        reply = "\n".join([record.output, *record.compacted_actions])
        said = f"{record.input}\n{record.input_intents}"
        self._texts += [(slot, keywords(said)), (slot + 1, keywords(reply))]

    def _undo(self, state: ChannelState, undone: TurnUndone) -> None:
        self.save()
        hide = (
            records.update().where(records.c.id == undone.record).values(hidden=True, undone=True)
        )
        head = self._connection.scalar(hide.returning(func.json_extract(records.c.parents, "$[0]")))
        if not undone.retried:
            latest = state.latest(self._connection, ~records.c.hidden & (records.c.schedule == ""))
            head = latest and latest.id
        state.head, state.stretch = head or "", max(state.stretch - 1, 0)

    def _redo(self, state: ChannelState, redone: TurnRedone) -> None:
        self.save()
        show = records.update().where(records.c.id == redone.record)
        self._connection.execute(show.values(hidden=redone.hidden, undone=False))
        latest = state.latest(self._connection, ~_c.hidden & (_c.schedule == ""))
        state.head, state.stretch = latest.id if latest else "", state.stretch + 1

    def _branch(self, state: ChannelState, branched: Branched) -> None:
        self.save()
        chosen = records.update().where(among(_c.id, "ids"))
        hide = chosen.where(~_c.undone).values(was_hidden=_c.hidden, hidden=True, undone=True)
        show = chosen.where(_c.was_hidden.is_not(None))
        show = show.values(hidden=_c.was_hidden, undone=False, was_hidden=None)
        self._connection.execute(hide, {"ids": json.dumps(branched.left)})
        self._connection.execute(show, {"ids": json.dumps(branched.taken)})
        latest = state.latest(self._connection, ~_c.hidden & (_c.schedule == ""))
        state.head = latest.id if latest else ""
        state.stretch = max(state.stretch - len(branched.left) + len(branched.taken), 0)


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
    7,
    records.metadata,
    (
        *(TurnRemembered, RecordImported, TurnUndone, TurnRedone, Branched),
        *(ConversationStarted, CacheExpired, ModelChosen),
    ),
    _apply,
    eager=True,
)
