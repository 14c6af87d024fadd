"""Records imported memory, a batch at a time, so that an interrupted import can be run again."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice

from tamago.application.engine.store import Store
from tamago.application.ports import Clock, Locks
from tamago.domain.engine.events import Entry
from tamago.domain.errors import TamagoError
from tamago.domain.memory.importing import Lines, completed, unknown
from tamago.domain.memory.records import MemoryRecord, RecordImported

RECORDS_PER_COMMIT = 10_000
"""A larger commit would keep a running `serve` from recording for longer than it waits."""

Resembling = Callable[[Collection[MemoryRecord]], list[MemoryRecord]]
"""Gives every stored record that one of these could repeat."""


async def import_text(
    store: Store, locks: Locks, resembling: Resembling, parse: Callable[[], Lines]
) -> tuple[int, int]:
    """Imports nothing unless every line parses. Gives how many were new, and how many known."""
    lines = await asyncio.to_thread(parse)
    lock = locks.claim("memory import")
    if lock is None:
        raise TamagoError("another import is under way. Try again when it has ended.")
    try:
        known = await store.do(lambda: resembling(lines.values()))
        fresh = unknown(lines, known)
        records = completed(fresh, known, store.clock.new_id(), store.clock.now())
        entries = _entries(records, store.clock)
        while batch := list(islice(entries, RECORDS_PER_COMMIT)):
            await store.do(partial(store.log.append, batch))
            await store.do(store.project)
    finally:
        lock.release()
    return len(fresh), len(lines) - len(fresh)


def _entries(records: Iterator[MemoryRecord], clock: Clock) -> Iterator[Entry]:
    """Turns the records into entries, with a stream for each channel."""
    now, streams, versions = clock.now(), defaultdict[str, str](clock.new_id), Counter[str]()
    for record in records:
        channel, event = record.in_channel, RecordImported(record=record)
        versions[channel] += 1
        yield Entry(streams[channel], versions[channel], channel, now, "", event)
