"""Pages of runs, channels and memory records, for the inspector. It has no tables of its own."""

import json
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import bindparam, case, func, literal, select, tuple_

from tamago.application.ports import EventLog
from tamago.projections.database import Database
from tamago.projections.memory.tables import ChannelState, records
from tamago.projections.runs import Filter, RunRow, Runs, holding, runs

EXCERPT = 400

_c = records.c
_RECORDS = (
    select(
        _c.parents,
        _c.id,
        _c.position,
        _c.timestamp,
        func.substr(_c.input, 1, EXCERPT),
        func.substr(_c.output, 1, EXCERPT),
        runs.c.id,
        case((_c.undone, "undone"), (_c.hidden, "hidden"), (_c.id == bindparam("head"), "head")),
    )
    .outerjoin(runs, runs.c.id == _c.id)
    .order_by(_c.at.desc(), _c.position.desc())
)


@dataclass(frozen=True)
class RecordRow:
    """`mark` is `head`, `undone`, `hidden` or None. An imported record has no `run`."""

    parents: list[str]
    id: str
    position: int
    timestamp: str
    input: str
    output: str
    run: str | None
    mark: str | None


class Browser:
    def __init__(self, database: Database, log: EventLog) -> None:
        self._database = database
        self._log = log
        self._runs = Runs(database)

    def find(self, prefix: str) -> RunRow:
        return self._runs.find(prefix)

    def conversations(self, before: int | None, limit: int) -> list[RunRow]:
        latest = select(func.max(runs.c.position)).group_by(runs.c.channel).correlate(None)
        query = runs.select().where(runs.c.position.in_(latest)).order_by(runs.c.position.desc())
        if before is not None:
            query = query.where(runs.c.position < before)
        with self._database.reading() as connection:
            return [RunRow(*row) for row in connection.execute(query.limit(limit))]

    def runs(self, channel: str, status: str, before: int | None, limit: int) -> list[RunRow]:
        found = self._runs.matching(Filter(channel or None, status), self._log, before=before)
        return list(islice(found, limit))

    def search(
        self, text: str, channel: str, status: str, before: int | None, among: int
    ) -> tuple[list[RunRow], int | None]:
        page = self.runs(channel, status, before, among)
        onward = page[-1].position if len(page) == among else None
        return list(holding(page, text, self._log)), onward

    def memories(self, channel: str, before: int | None, limit: int) -> list[RecordRow]:
        query = _RECORDS.where(_c.in_channel == channel).limit(limit)
        if before is not None:
            at = select(_c.at).where(_c.position == before).correlate(None).scalar_subquery()
            query = query.where(tuple_(_c.at, _c.position) < tuple_(at, literal(before)))
        with self._database.reading() as connection:
            head = ChannelState.of(connection, channel).head
            rows = connection.execute(query, {"head": head})
            return [RecordRow(json.loads(parents), *rest) for parents, *rest in rows]
