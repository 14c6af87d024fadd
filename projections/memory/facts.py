"""The lasting facts, each under the channel where it was kept."""

import json
from collections.abc import Collection, Sequence

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    Text,
    select,
    true,
)

from tamago.domain.channels import FORKS
from tamago.domain.engine.events import Entry
from tamago.domain.memory.facts import Fact, FactDropped, FactKept, FactRestored
from tamago.domain.memory.records import TurnUndone
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection, among

# A dropped fact keeps its row, so that an undo in any of a person's chats puts it back in its own.
facts_table = Table(
    "facts",
    MetaData(),
    Column("position", Integer, primary_key=True),
    Column("channel", Text, nullable=False, index=True),
    Column("run", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("text", Text, nullable=False),
    Column("dropped", Boolean, nullable=False),
)
_c = facts_table.c
_OF_CHANNELS = Prepared(
    select(_c.run, _c.version, _c.text)
    .where(among(_c.channel, "channels"), ~_c.dropped)
    .order_by(_c.position)
)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        # What a fork does must not touch the facts of the chat that it came from.
        reach = _c.channel.startswith(FORKS) if entry.channel.startswith(FORKS) else true()
        change = facts_table.update().where(reach)
        match entry.event:
            case FactKept(text=text):
                row = (entry.position, entry.channel, entry.stream, entry.version, text, False)
                connection.execute(facts_table.insert().values(row))
            case FactDropped(run=run, version=version) | FactRestored(run=run, version=version):
                one = change.where(_c.run == run, _c.version == version)
                connection.execute(one.values(dropped=isinstance(entry.event, FactDropped)))
            case TurnUndone(record=run):
                connection.execute(change.where(_c.run == run).values(dropped=True))


FACTS = Projection(
    "facts", 2, facts_table.metadata, (FactKept, FactRestored, FactDropped, TurnUndone), _apply
)


def facts_of(connection: Connection, channels: Collection[str]) -> list[Fact]:
    """Gives the facts of these channels, oldest first."""
    rows = _OF_CHANNELS.rows(connection, channels=json.dumps(list(channels)))
    return [Fact(*row) for row in rows]
