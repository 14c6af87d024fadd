"""One row per agent or step of a run: the agent tree, and each FSM's state."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, bindparam

from tamago.domain.engine.events import Entry
from tamago.domain.patterns.events import AgentFinished, AgentStarted, StateChanged
from tamago.domain.patterns.tree import place_of
from tamago.domain.text import brief
from tamago.projections.database import Database
from tamago.projections.projection import Projection
from tamago.projections.runs import timestamp

agents = Table(
    "agents",
    MetaData(),
    Column("run", Text, primary_key=True),
    Column("place", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("pattern", Text, nullable=False),
    Column("status", Text, nullable=False, default="running"),
    Column("state", Text, nullable=False, default=""),
    Column("key", Text, nullable=False, default=""),
    Column("started_at", Text, nullable=False),
    Column("ended_at", Text),
    sqlite_with_rowid=False,
)

# The debugger can run an agent again at the same place.
_START = agents.insert().prefix_with("OR REPLACE")
_CHANGE = agents.update().where(agents.c.run == bindparam("of"), agents.c.place == bindparam("at"))


@dataclass(frozen=True)
class AgentRow:
    """An agent of a run. `place` is its path in the tree, and `state` an FSM's latest state."""

    run: str
    place: str
    position: int
    name: str
    pattern: str
    status: str
    state: str
    key: str
    started_at: str
    ended_at: str | None


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        run, place, now = entry.stream, place_of(entry.address), timestamp(entry)
        match entry.event:
            case AgentStarted(name=name, pattern=pattern):
                row = {"run": run, "place": place, "position": entry.position, "started_at": now}
                connection.execute(_START, row | {"name": name, "pattern": pattern})
            case AgentFinished(status=status, key=key):
                change = {"status": status, "key": brief(key, 60), "ended_at": now}
                connection.execute(_CHANGE, {"of": run, "at": place} | change)
            case StateChanged(target=target) if target:
                connection.execute(_CHANGE, {"of": run, "at": place, "state": target})


AGENTS = Projection(
    "agents", 1, agents.metadata, (AgentStarted, AgentFinished, StateChanged), _apply
)


class Agents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def tree(self, run: str) -> list[AgentRow]:
        """In the order in which they started."""
        query = agents.select().where(agents.c.run == run).order_by(agents.c.position)
        with self._database.reading() as connection:
            return [AgentRow(*row) for row in connection.execute(query)]

    def state(self, run: str) -> str:
        """The outermost FSM's state, then those of the FSMs running in it, as in `edit/review`."""
        machines = [row for row in self.tree(run) if row.state]
        shown = machines[:1]
        for row in machines[1:]:
            if row.status == "running" and row.place.startswith(shown[-1].place + "/"):
                shown.append(row)
        return "/".join(row.state for row in shown)
