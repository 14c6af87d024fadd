"""Where the results of evaluations are in the log, for the inspector."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Float,
    Integer,
    MetaData,
    Table,
    Text,
    case,
    func,
    select,
)

from tamago.domain.engine.events import Entry
from tamago.domain.history.evaluations import TurnEvaluated
from tamago.projections.database import Database
from tamago.projections.projection import Projection

turns = Table(
    "evaluated_turns",
    MetaData(),
    Column("evaluation", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("at", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("changed", Boolean, nullable=False),
    *(Column(name, Float) for name in ("cost_then", "cost", "seconds_then", "seconds")),
    sqlite_with_rowid=False,
)

_c = turns.c
_TOTALS = select(
    _c.evaluation,
    func.min(_c.at),
    func.min(_c.title),
    func.count(),
    func.sum(_c.changed, type_=Integer),
    *(
        case((func.count(column) == func.count(), func.sum(column)))
        for column in (_c.cost_then, _c.cost, _c.seconds_then, _c.seconds)
    ),
).group_by(_c.evaluation)


class EvaluationRow(NamedTuple):
    """An evaluation's totals. A cost is None if that of any turn is unknown."""

    id: str
    at: str
    title: str
    turns: int
    changed: int
    cost_then: float | None
    cost: float | None
    seconds_then: float
    seconds: float


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if isinstance(turn := entry.event, TurnEvaluated):
            row = turns.insert().values(
                evaluation=turn.evaluation,
                position=entry.position,
                at=entry.at.isoformat(),
                title=turn.title,
                changed=bool(turn.differences),
                cost_then=turn.recorded.cost,
                cost=turn.cost,
                seconds_then=turn.recorded.seconds,
                seconds=turn.seconds,
            )
            connection.execute(row)


EVALUATED_TURNS = Projection("evaluations", 1, turns.metadata, (TurnEvaluated,), _apply)


class StoredEvaluations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, limit: int, only: str = "") -> list[EvaluationRow]:
        query = _TOTALS.where(_c.evaluation == only) if only else _TOTALS
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(_c.evaluation.desc()).limit(limit))
            return [EvaluationRow(*row) for row in rows]

    def positions(self, evaluation: str, skip: int, limit: int) -> list[int]:
        query = select(_c.position).where(_c.evaluation == evaluation)
        query = query.order_by(_c.changed.desc(), _c.position).offset(skip).limit(limit)
        with self._database.reading() as connection:
            return list(connection.scalars(query))
