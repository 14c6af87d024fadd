"""Tokens and money, summed by quarter of an hour, channel and model."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, tzinfo
from functools import partial

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, func, select, text
from sqlalchemy.dialects.sqlite import insert

from tamago.application.ports import EventLog
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.agent.spending import (
    Bill,
    EmbeddingBilled,
    EvaluationBilled,
    SearchBilled,
    Spending,
    Spent,
)
from tamago.domain.engine.events import Entry, RunForked
from tamago.projections.database import BATCH, Database
from tamago.projections.projection import Projection, execute_many

QUARTER = 15 * 60
"""Seconds. Every time zone's day begins on one, so the rows hold for any zone."""

KINDS = (ModelAnswered, SearchBilled, EvaluationBilled, EmbeddingBilled, RunForked)


usage = Table(
    "usage",
    MetaData(),
    Column("quarter", Integer, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    *(Column(name, Integer, nullable=False) for name in Spending._fields),
    sqlite_with_rowid=False,
)

_NEW = insert(usage)
_ADD = _NEW.on_conflict_do_update(
    set_={name: usage.c[name] + _NEW.excluded[name] for name in Spending._fields}
)
_POSITION = text("(SELECT position FROM projections WHERE name = 'usage')")
_SUMS = select(_POSITION, *(func.coalesce(func.sum(usage.c[name]), 0) for name in Spending._fields))


def usage_projection(log: EventLog) -> Projection:
    return Projection("usage", 2, usage.metadata, KINDS, partial(_apply, log))


def _apply(log: EventLog, connection: Connection, entries: Sequence[Entry]) -> None:
    sums = _fold(log, entries)
    names = usage.c.keys()
    rows = [dict(zip(names, (*key, *sum), strict=True)) for key, sum in sums.items()]
    execute_many(connection, _ADD, rows)
    if emptied := [quarter for (quarter, _, _), sum in sums.items() if sum.calls <= 0]:
        connection.execute(usage.delete().where(usage.c.quarter.in_(emptied), usage.c.calls == 0))


def _fold(log: EventLog, entries: Iterable[Entry]) -> dict[tuple[int, str, str], Spending]:
    sums: dict[tuple[int, str, str], Spending] = {}
    for entry, times in _counted(log, entries):
        if isinstance(event := entry.event, Bill):
            key = (_quarter(entry.at), entry.channel, event.model)
            sums[key] = sums.get(key, Spending()).plus(Spending.of(event), times)
    return sums


def _counted(log: EventLog, entries: Iterable[Entry]) -> Iterator[tuple[Entry, int]]:
    """A fork's marker follows the steps that it copied, so it takes their spending back."""
    for entry in entries:
        yield entry, 1
        if isinstance(entry.event, RunForked):
            for earlier in reversed(log.stream(entry.stream)[: entry.version - 1]):
                if isinstance(earlier.event, RunForked):
                    break
                yield earlier, -1


def _quarter(at: datetime) -> int:
    return int(at.timestamp()) // QUARTER


def _midnight(day: date, zone: tzinfo) -> int:
    return _quarter(datetime(day.year, day.month, day.day, tzinfo=zone))


class Ledger:
    """Reads what was spent. It blocks, and serves one thread at a time."""

    def __init__(self, database: Database, log: EventLog, zone: tzinfo) -> None:
        self._database, self._log, self._zone = database, log, zone
        self._day: date | None = None
        self._position, self._total = 0, Spending()

    def since(self, first: date, channel: str | None = None) -> list[Spent]:
        """One row per day, channel and model, newest day first."""
        query = usage.select().where(usage.c.quarter >= _midnight(first, self._zone))
        if channel is not None:
            query = query.where(usage.c.channel == channel)
        sums: dict[tuple[date, str, str], Spending] = {}
        with self._database.reading() as connection:
            for quarter, where, model, *amounts in connection.execute(query):
                day = datetime.fromtimestamp(quarter * QUARTER, UTC).astimezone(self._zone).date()
                key = (day, where, model)
                sums[key] = sums.get(key, Spending()).plus(Spending(*amounts))
        order = sorted(sums, key=lambda key: (-key[0].toordinal(), key))
        return [Spent(*key, sums[key]) for key in order]

    def on(self, day: date) -> Spending:
        """What every process has spent that day.

        It runs before each model call, so it reads the few events since the last one, where
        reading the table would bring every projection up to date in the middle of a turn.
        """
        first = _midnight(day, self._zone)
        quarters = range(first, _midnight(date.fromordinal(day.toordinal() + 1), self._zone))
        head = self._log.head()
        if day != self._day or head - self._position > BATCH:
            query = _SUMS.where(usage.c.quarter.between(quarters[0], quarters[-1]))
            with self._database.reading() as connection:
                self._position, *amounts = connection.execute(query).one()
            self._day, self._total = day, Spending(*amounts)
        elif head > self._position:
            fresh = _fold(self._log, self._log.between(self._position, head, KINDS))
            for (quarter, _, _), spending in fresh.items():
                if quarter in quarters:
                    self._total = self._total.plus(spending)
            self._position = head
        return self._total
