"""One row per run: where it belongs and how it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Column, Connection, Index, Integer, MetaData, Table, Text, bindparam, text

from tamago.application.ports import EventLog
from tamago.domain.agent.outages import OutageWaited, WaitOutOutage
from tamago.domain.agent.questions import AskPerson, PersonAnswered
from tamago.domain.chat.summarizing import SummaryStarted
from tamago.domain.engine.events import Entry, Event, RunEnded, RunForgotten, RunStarted, Status
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.describing import said
from tamago.domain.text import brief
from tamago.projections.database import Database
from tamago.projections.projection import Projection, execute_many

PAGE = 500

# Nearly every run finishes, so an index of the others stays small. Queries must repeat the term.
_UNUSUAL = text("status != 'finished'")

_PAUSES: dict[type[Event], str] = {AskPerson: "parked", WaitOutOutage: "waiting"}
_UNFINISHED = ("running", *_PAUSES.values())

runs = Table(
    "runs",
    MetaData(),
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("channel", Text, nullable=False, index=True),
    Column("workflow", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("started_at", Text, nullable=False),
    Column("ended_at", Text),
    Column("title", Text, nullable=False),
    Column("end_position", Integer),
    Index("unusual_runs", "status", sqlite_where=_UNUSUAL),
)

_c = runs.c
_INSERT = runs.insert().prefix_with("OR IGNORE")
_NEWEST = runs.select().order_by(_c.position.desc()).limit(1)
_UPDATE = runs.update().where(_c.id == bindparam("run"))


@dataclass(frozen=True)
class RunRow:
    """Times are ISO 8601 in UTC. `title` is the start of the input. Positions are in the log."""

    position: int
    id: str
    channel: str
    workflow: str
    status: Status | Literal["running", "waiting", "forgotten"]
    started_at: str
    ended_at: str | None
    title: str
    end_position: int | None


@dataclass(frozen=True)
class Filter:
    """Which runs to list. `text` is looked for in the input and the result, in any letter case."""

    channel: str | None = None
    status: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    text: str | None = None


def timestamp(entry: Entry) -> str:
    return _iso(entry.at)


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    new: dict[str, dict[str, Any]] = {}
    changed: dict[str, dict[str, Any]] = {}
    for entry in entries:
        event, run = entry.event, entry.stream
        if isinstance(event, RunStarted | RunForgotten):
            new[run] = {
                "position": entry.position,
                "id": run,
                "channel": entry.channel,
                "workflow": event.label if isinstance(event, RunStarted) else "",
                "started_at": timestamp(entry),
                "title": brief(event.title, 60) if isinstance(event, RunStarted) else "",
            }
        row = new.get(run) or changed.setdefault(run, {"run": run})
        if isinstance(event, RunEnded | RunForgotten):
            status = event.status if isinstance(event, RunEnded) else "forgotten"
            row.update(status=status, ended_at=timestamp(entry), end_position=entry.position)
        else:
            state = _PAUSES.get(type(event), "running")
            row.update(status=state, ended_at=None, end_position=None)
    execute_many(connection, _INSERT, new.values())
    execute_many(connection, _UPDATE, changed.values())


RUNS = Projection(
    "runs",
    3,
    runs.metadata,
    (RunStarted, RunForgotten, RunEnded, AskPerson, PersonAnswered, WaitOutOutage, OutageWaited),
    _apply,
)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(
        self, *, channel: str | None = None, limit: int | None = None, before: int | None = None
    ) -> list[RunRow]:
        """Newest first. `before` is a position."""
        return self._page(Filter(channel), before, limit)

    def matching(
        self, wanted: Filter, log: EventLog, *, before: int | None = None
    ) -> Iterator[RunRow]:
        """Newest first, read a page at a time."""
        while page := self._page(wanted, before, PAGE):
            before = page[-1].position
            yield from holding(page, wanted.text, log) if wanted.text else page

    def ids(self, channel: str | None = None) -> Iterator[str]:
        """Oldest first, read a page at a time."""
        query = runs.select().order_by(_c.position).limit(PAGE)
        query = query if channel is None else query.where(_c.channel == channel)
        after = 0
        while page := self._rows(query.where(_c.position > after)):
            after = page[-1].position
            yield from (row.id for row in page)

    def unfinished(self) -> list[RunRow]:
        """Oldest first. Their owners may be alive."""
        found = self._rows(runs.select().where(_UNUSUAL, _c.status.in_(_UNFINISHED)))
        return sorted(found, key=lambda row: row.position)

    def last_summary(self, channel: str) -> RunRow | None:
        query = _NEWEST.where(_c.channel == channel, _c.workflow == SummaryStarted.workflow)
        return next(iter(self._rows(query)), None)

    def find(self, prefix: str) -> RunRow:
        """Finds a run by the start of its id. `last` is the newest that is not a summary."""
        start = prefix.strip().lower()
        if not (start.isascii() and start.isalnum()):
            raise UsageError(f"{prefix!r} is not a run id. `tamago runs` lists them.")
        if start == "last":
            for row in self._rows(_NEWEST.where(_c.workflow != SummaryStarted.workflow)):
                return row
            raise TamagoError("Nothing has run yet.")
        found = self._rows(runs.select().where(_c.id.between(start, start + "~")).limit(2))
        if not found:
            raise TamagoError(
                f"No run has an id that starts with {start}. `tamago runs` lists them."
            )
        if len(found) > 1:
            raise UsageError(f"Several runs have an id that starts with {start}. Give more of it.")
        return found[0]

    def _page(self, wanted: Filter, before: int | None, limit: int | None) -> list[RunRow]:
        query = runs.select().order_by(_c.position.desc()).limit(limit)
        if wanted.channel is not None:
            query = query.where(_c.channel == wanted.channel)
        if wanted.status:
            query = query.where(_c.status == wanted.status)
            query = query if wanted.status == "finished" else query.where(_UNUSUAL)
        if wanted.since:
            query = query.where(_c.started_at >= _iso(wanted.since))
        if wanted.until:
            query = query.where(_c.started_at < _iso(wanted.until))
        return self._rows(query if before is None else query.where(_c.position < before))

    def _rows(self, query: Any) -> list[RunRow]:
        with self._database.reading() as connection:
            return [RunRow(*row) for row in connection.execute(query)]


def holding(page: list[RunRow], words: str, log: EventLog) -> list[RunRow]:
    ends = log.at([place for row in page for place in (row.position, row.end_position) if place])
    found = {entry.stream for entry in ends if words.casefold() in said(entry.event).casefold()}
    return [row for row in page if row.id in found]
