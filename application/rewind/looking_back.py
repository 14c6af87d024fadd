"""Reads a channel's events from the end of the log."""

from collections.abc import Iterator

from tamago.application.ports import EventLog
from tamago.domain.engine.events import Entry, Event

BATCH = 5000


def latest_first(log: EventLog, channel: str, *kinds: type[Event]) -> Iterator[Entry]:
    for upto in range(log.head(), 0, -BATCH):
        batch = log.between(max(upto - BATCH, 0), upto, kinds)
        yield from (entry for entry in reversed(batch) if entry.channel == channel)
