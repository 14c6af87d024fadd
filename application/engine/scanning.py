"""Goes through the log a batch at a time, so that a large one takes little memory. It blocks."""

from collections.abc import Collection, Iterator

from tamago.application.ports import EventLog
from tamago.domain.engine.events import Entry, Event

BATCH = 2000


def oldest_first(
    log: EventLog, kinds: Collection[type[Event]], *, after: int = 0, upto: int
) -> Iterator[Entry]:
    for start in range(after, upto, BATCH):
        yield from log.between(start, min(start + BATCH, upto), kinds)


def latest_first(log: EventLog, channel: str, *kinds: type[Event]) -> Iterator[Entry]:
    for upto in range(log.head(), 0, -BATCH):
        batch = log.between(max(upto - BATCH, 0), upto, kinds)
        yield from (entry for entry in reversed(batch) if entry.channel == channel)
