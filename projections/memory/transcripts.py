"""Where in the log each turn's transcript is, and each result that a stub may stand for."""

import json
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache, partial

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Integer,
    MetaData,
    Table,
    Text,
    select,
)

from tamago.application.memory.reopening import Reopenable, StoredResult
from tamago.application.ports import EventLog
from tamago.domain.agent.stubs import ContextCleared, Original, ResultKept, originals_in
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.engine.events import Entry, Event
from tamago.domain.memory.records import TurnRedone, TurnUndone
from tamago.projections.database import Database
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection, among

_tables = MetaData()
_transcripts = Table(
    "transcripts",
    _tables,
    Column("run", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    sqlite_with_rowid=False,
)
_originals = Table(
    "originals",
    _tables,
    Column("channel", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("run", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("guest", Boolean, nullable=False),
    Column("label", Text, nullable=False),
    Column("undone", Boolean, nullable=False),
    sqlite_with_rowid=False,
)
_c = _originals.c
_OF_RUNS = Prepared(_transcripts.select().where(among(_transcripts.c.run, "runs")))
_PUT_TRANSCRIPT = Prepared(_transcripts.insert().prefix_with("OR REPLACE"))
_PUT_ORIGINAL = Prepared(_originals.insert().prefix_with("OR REPLACE"))


def _originals_of(event: Event) -> Iterable[Original]:
    if isinstance(event, TranscriptKept):
        return originals_in(event.messages)
    return event.originals if isinstance(event, ContextCleared | ResultKept) else ()


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        event, place = entry.event, {"run": entry.stream, "position": entry.position}
        if isinstance(event, TurnUndone | TurnRedone):
            turn = _originals.update().where(_c.channel == entry.channel, _c.run == event.record)
            connection.execute(turn.values(undone=isinstance(event, TurnUndone)))
        if isinstance(event, TranscriptKept):
            _PUT_TRANSCRIPT.run(connection, [place])
        if isinstance(event, TranscriptKept | ContextCleared | ResultKept):
            place |= {"channel": entry.channel, "guest": event.guest, "undone": False}
            rows = [place | {"id": o.id, "label": o.label} for o in _originals_of(event)]
            _PUT_ORIGINAL.run(connection, rows)


TRANSCRIPTS = Projection(
    "transcripts",
    2,
    _tables,
    (TranscriptKept, ContextCleared, ResultKept, TurnUndone, TurnRedone),
    _apply,
    eager=True,
)


def _event_at(log: EventLog, position: int) -> Event:
    return log.at([position])[0].event


class Transcripts:
    """Reads transcripts and originals from the log. Its methods block."""

    def __init__(self, database: Database, log: EventLog) -> None:
        self._database = database
        # Each turn reads the window's again. What `forget` erases loses its row, and is not read.
        self._event = lru_cache(maxsize=64)(partial(_event_at, log))

    def of(self, runs: Collection[str]) -> dict[str, TranscriptKept]:
        with self._database.reading(TRANSCRIPTS) as connection:
            rows = _OF_RUNS.rows(connection, runs=json.dumps(list(runs)))
        events = ((run, self._event(position)) for run, position in rows)
        return {run: event for run, event in events if isinstance(event, TranscriptKept)}

    def original(self, id_: str, reach: Reopenable) -> tuple[str, Original] | None:
        for row in self._rows(reach, _c.id == id_, 1):
            found = (each for each in _originals_of(self._event(row.position)) if each.id == id_)
            return next(((row.run, each) for each in found), None)
        return None

    def labelled(self, words: str, reach: Reopenable, limit: int) -> list[StoredResult]:
        return self._rows(reach, _c.label.icontains(words, autoescape=True), limit)

    def _rows(
        self, reach: Reopenable, condition: ColumnElement[bool], limit: int
    ) -> list[StoredResult]:
        query = select(_c.id, _c.label, _c.run, _c.position).where(condition, ~_c.undone)
        for column, wanted in ((_c.channel, reach.channel), (_c.run, reach.run)):
            query = query.where(column == wanted) if wanted else query
        query = query.where(_c.guest) if reach.guest else query
        with self._database.reading(TRANSCRIPTS) as connection:
            rows = connection.execute(query.order_by(_c.position.desc()).limit(limit))
            return [StoredResult(*row) for row in rows]
