"""Each channel's lasting facts."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, bindparam, select

from tamago.domain.engine.events import Entry
from tamago.domain.memory.facts import Fact, FactDropped, FactKept, FactRestored
from tamago.domain.memory.records import TurnUndone
from tamago.projections.projection import Projection

_facts = Table(
    "facts",
    MetaData(),
    Column("position", Integer, primary_key=True),
    Column("channel", Text, nullable=False, index=True),
    Column("run", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("text", Text, nullable=False),
)
_OF_CHANNEL = (
    select(_facts.c.run, _facts.c.version, _facts.c.text)
    .where(_facts.c.channel == bindparam("channel"))
    .order_by(_facts.c.position)
)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        here = _facts.delete().where(_facts.c.channel == entry.channel)
        match entry.event:
            case FactKept(text=text):
                row = (entry.position, entry.channel, entry.stream, entry.version, text)
                connection.execute(_facts.insert().values(row))
            case FactRestored(run=run, version=version, text=text):
                row = (entry.position, entry.channel, run, version, text)
                connection.execute(_facts.insert().values(row))
            case FactDropped(run=run, version=version):
                connection.execute(here.where(_facts.c.run == run, _facts.c.version == version))
            case TurnUndone(record=run):
                connection.execute(here.where(_facts.c.run == run))


FACTS = Projection(
    "facts", 1, _facts.metadata, (FactKept, FactRestored, FactDropped, TurnUndone), _apply
)


def facts_of(connection: Connection, channel: str) -> list[Fact]:
    """Oldest first."""
    return [Fact(*row) for row in connection.execute(_OF_CHANNEL, {"channel": channel})]
