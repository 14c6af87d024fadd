"""Every background job, and how it ended."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Column, Connection, Float, Index, MetaData, Table, Text

from tamago.application.background.jobs import BackgroundJob
from tamago.domain.background.events import BackgroundJobEnded, BackgroundJobStarted, end_stream
from tamago.domain.engine.events import Entry, Lost
from tamago.projections.database import Database
from tamago.projections.projection import Projection

_tables = MetaData()

_jobs = Table(
    "background_jobs",
    _tables,
    Column("id", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("started", Float, nullable=False),
    Column("ended", Float),
    Column("outcome", Text),
    Column("summary", Text),
    sqlite_with_rowid=False,
)

_c = _jobs.c
Index("background_jobs_open", _c.id, sqlite_where=_c.ended.is_(None))


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        at = entry.at.timestamp()
        match entry.event:
            case BackgroundJobStarted(job=job, kind=kind, title=title):
                row = (job, entry.channel, kind, title, at)
                connection.execute(_jobs.insert().prefix_with("OR IGNORE").values(row))
            case BackgroundJobEnded(job=job, outcome=outcome, summary=summary):
                ending = {"ended": at, "outcome": outcome, "summary": summary}
                connection.execute(_jobs.update().where(_c.id == job).values(ending))
            case Lost() if entry.stream.startswith(end_stream("")):
                # Its end cannot be recorded again, so it would be listed as running for ever.
                job = entry.stream.removeprefix(end_stream(""))
                ending = {"ended": at, "outcome": "lost", "summary": "its record was damaged"}
                connection.execute(
                    _jobs.update().where(_c.id == job, _c.ended.is_(None)).values(ending)
                )


BACKGROUND_JOBS = Projection(
    "background_jobs", 1, _tables, (BackgroundJobStarted, BackgroundJobEnded, Lost), _apply
)


class BackgroundJobRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(self) -> list[BackgroundJob]:
        return self._rows(_jobs.select().where(_c.ended.is_(None)).order_by(_c.id), None)

    def latest(self, channel: str | None, limit: int) -> list[BackgroundJob]:
        newest = (_c.ended.desc().nulls_first(), _c.started.desc())
        return self._rows(_jobs.select().order_by(*newest).limit(limit), channel)

    def ending_in(self, suffix: str, channel: str | None) -> list[BackgroundJob]:
        query = _jobs.select().where(_c.id.endswith(suffix, autoescape=True))
        return self._rows(query.limit(2), channel)

    def _rows(self, query: Any, channel: str | None) -> list[BackgroundJob]:
        query = query if channel is None else query.where(_c.channel == channel)
        with self._database.reading(BACKGROUND_JOBS) as connection:
            return [_job(*row) for row in connection.execute(query)]


def _job(
    id_: str,
    channel: str,
    kind: str,
    title: str,
    started: float,
    ended: float | None,
    outcome: str | None,
    summary: str | None,
) -> BackgroundJob:
    return BackgroundJob(
        id=id_,
        channel=channel,
        kind=kind,
        title=title,
        started=datetime.fromtimestamp(started, UTC),
        ended=datetime.fromtimestamp(ended, UTC) if ended else None,
        outcome=outcome or "running",
        summary=summary or "running",
    )
