"""Memory tables that exist only in RAM, for reading memory as it was at some earlier point."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection, NullPool, create_engine

from tamago.domain.engine.events import Entry
from tamago.projections.database import BATCH
from tamago.projections.memory.facts import FACTS
from tamago.projections.memory.fold import MEMORY
from tamago.projections.memory.reading import Memories
from tamago.projections.memory.shown import SHOWN
from tamago.projections.memory.summaries import SUMMARIES
from tamago.projections.projection import Projection

PROJECTIONS = (MEMORY, FACTS, SUMMARIES, SHOWN)
KINDS = tuple(kind for each in PROJECTIONS if each is not SHOWN for kind in each.kinds)
"""The events that any reading needs. Those of SHOWN are large, and only a search adds them."""


@dataclass(frozen=True)
class _Scratch:
    connection: Connection

    def reading(self, *needed: Projection) -> AbstractContextManager[Connection]:
        return nullcontext(self.connection)


@contextmanager
def memories_from(entries: Iterable[Entry]) -> Iterator[Memories]:
    """Gives the memory that these entries alone would have made, all of it one person's."""
    with create_engine("sqlite://", poolclass=NullPool).connect() as connection:
        for projection in PROJECTIONS:
            projection.tables.create_all(connection)
        remaining, channels = iter(entries), set[str]()
        while batch := list(islice(remaining, BATCH)):
            channels.update(entry.channel for entry in batch)
            for each in PROJECTIONS:
                each.apply(connection, [e for e in batch if isinstance(e.event, each.kinds)])
        yield Memories(_Scratch(connection), lambda channel: channels | {channel})
