"""One row per run: where it belongs and how it stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, Connection, Index, Integer, MetaData, Table, Text, bindparam, text

from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.events import Entry, RunEnded, RunStarted, Status
from tamago.domain.people import AskPerson, PersonAnswered
from tamago.domain.text import brief
from tamago.projections.database import Database, Projection

_UNFINISHED = text("ended_at IS NULL")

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
    Index("unfinished_runs", "position", sqlite_where=_UNFINISHED),
)

_INSERT = runs.insert()
_UPDATE = runs.update().where(runs.c.id == bindparam("run"))


@dataclass(frozen=True)
class RunRow:
    """Times are ISO 8601 in UTC. `title` is the start of the input."""

    position: int
    id: str
    channel: str
    workflow: str
    status: Status
    started_at: str
    ended_at: str | None
    title: str


def timestamp(entry: Entry) -> str:
    return entry.at.isoformat(timespec="seconds").replace("+00:00", "Z")


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    new: dict[str, dict[str, Any]] = {}
    changed: dict[str, dict[str, Any]] = {}
    for entry in entries:
        event, run = entry.event, entry.stream
        if isinstance(event, RunStarted):
            new[run] = {
                "position": entry.position,
                "id": run,
                "channel": entry.channel,
                "workflow": event.workflow,
                "started_at": timestamp(entry),
                "title": brief(event.input, 60),
            }
        row = new.get(run) or changed.setdefault(run, {"run": run})
        if isinstance(event, RunEnded):
            row.update(status=event.status, ended_at=timestamp(entry))
        else:
            row.update(
                status="parked" if isinstance(event, AskPerson) else "running", ended_at=None
            )
    if new:
        connection.execute(_INSERT, list(new.values()))
    if changed:
        connection.execute(_UPDATE, list(changed.values()))


RUNS = Projection(
    "runs", 1, runs.metadata, (RunStarted, RunEnded, AskPerson, PersonAnswered), _apply
)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, *, channel: str | None = None, limit: int | None = None) -> list[RunRow]:
        """Newest first."""
        query = runs.select().order_by(runs.c.position.desc()).limit(limit)
        return self._rows(query if channel is None else query.where(runs.c.channel == channel))

    def unfinished(self) -> list[RunRow]:
        """Oldest first. Their owners may be alive."""
        return self._rows(runs.select().where(_UNFINISHED).order_by(runs.c.position))

    def find(self, prefix: str) -> RunRow:
        start = prefix.strip().lower()
        if not (start.isascii() and start.isalnum()):
            raise UsageError(f"{prefix!r} is not a run id. `tamago runs` lists them.")
        found = self._rows(runs.select().where(runs.c.id.between(start, start + "~")).limit(2))
        if not found:
            raise TamagoError(
                f"No run has an id that starts with {start}. `tamago runs` lists them."
            )
        if len(found) > 1:
            raise UsageError(f"Several runs have an id that starts with {start}. Give more of it.")
        return found[0]

    def _rows(self, query: Any) -> list[RunRow]:
        with self._database.reading() as connection:
            return [RunRow(*row) for row in connection.execute(query)]
