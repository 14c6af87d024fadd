"""Pages of runs, channels and memory records, for the inspector. It has no tables of its own."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from sqlalchemy import Connection, bindparam, case, func, literal, select, tuple_

from tamago.application.ports import EventLog
from tamago.projections.database import Database
from tamago.projections.memory.tables import ChannelState, records
from tamago.projections.runs import Filter, RunRow, Runs, runs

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
    """A memory record, marked `head`, `undone`, `hidden` or None. An imported one has no `run`."""

    parents: list[str]
    id: str
    position: int
    timestamp: str
    input: str
    output: str
    run: str | None
    mark: str | None
    after_gap: bool = False
    """Whether a parent is gone, so that `parents` names the record before that one."""


class Browser:
    def __init__(self, database: Database, log: EventLog, has_owner: Callable[[str], bool]) -> None:
        self._has_owner = has_owner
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

    def interrupted(self) -> set[str]:
        # A run that waits for an answer needs no process.
        unended = {row.id for row in self._runs.unfinished() if row.status != "parked"}
        ownerless = {run for run in unended if not self._has_owner(run)}
        # One of them may have ended meanwhile.
        return ownerless and ownerless & {row.id for row in self._runs.unfinished()}

    def memories(self, channel: str, before: int | None, limit: int) -> list[RecordRow]:
        query = _RECORDS.where(_c.in_channel == channel).limit(limit)
        if before is not None:
            at = select(_c.at).where(_c.position == before).correlate(None).scalar_subquery()
            query = query.where(tuple_(_c.at, _c.position) < tuple_(at, literal(before)))
        with self._database.reading() as connection:
            head = ChannelState.of(connection, channel).head
            rows = connection.execute(query, {"head": head})
            page = [RecordRow(json.loads(parents), *rest) for parents, *rest in rows]
            return _bridged(connection, channel, page)


def _bridged(connection: Connection, channel: str, page: list[RecordRow]) -> list[RecordRow]:
    """Leaves no line that leads nowhere: to a record that is gone, or to another channel."""
    named = {parent for row in page for parent in row.parents}
    homes = select(_c.id, _c.in_channel).where(_c.id.in_(named))
    channel_of = {row.id: row.in_channel for row in connection.execute(homes)}

    def before_gap(gone: str, child: RecordRow) -> str | None:
        began = connection.scalar(select(runs.c.position).where(runs.c.id == gone))
        earlier = select(_c.id).where(
            _c.in_channel == channel,
            _c.position < (began or child.position),
            ~_c.undone,
            _c.schedule == "",
        )
        latest = earlier.order_by(_c.at.desc(), _c.position.desc()).limit(1)
        return next(map(str, connection.scalars(latest)), None)

    def bridged(row: RecordRow) -> RecordRow:
        here = [parent for parent in row.parents if channel_of.get(parent) == channel]
        bridges = [before_gap(parent, row) for parent in row.parents if parent not in channel_of]
        parents = list(dict.fromkeys([*here, *filter(None, bridges)]))
        return replace(row, parents=parents, after_gap=bool(bridges))

    return list(map(bridged, page))
