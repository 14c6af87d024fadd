"""Gives a run the memory that it may read: its channel's, or for a fork the original's."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, Protocol, TypeVar

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.domain.engine.events import Entry, Event, RunForked
from tamago.domain.memory.facts import Fact
from tamago.domain.memory.records import Memory, MemoryRecord, Recall, RecordImported
from tamago.domain.memory.summaries import Thread

T = TypeVar("T")

BATCH = 2000
"""How many of the log's events are read at a time."""


class Recollection(NamedTuple):
    """What a turn recalls. `head` is the next record's parent, and the window is oldest first."""

    head: str
    window: tuple[Memory, ...]
    related: Sequence[MemoryRecord]
    facts: Sequence[Fact]
    thread: Thread


class ResultPlace(NamedTuple):
    """Where in the log a tool's result is. `id` is that of its `Original`."""

    run: str
    position: int
    id: str


class Match(NamedTuple):
    """A record that a search found, with the result of its tools that matched best, if any did."""

    record: MemoryRecord
    result: ResultPlace | None


Similar = Callable[[Sequence[int]], Mapping[int, float]]
"""Scores records by a query's meaning, given a few that its words found. Both go by position."""


class Memories(Protocol):
    """The queries on memory. They block."""

    def recollect(
        self, channel: str, asked: Recall, now: datetime, guest: bool = False
    ) -> Recollection: ...

    def thread(self, channel: str, now: datetime, guest: bool) -> Thread: ...

    def turns(self, channel: str, ids: Sequence[str]) -> list[Memory]: ...

    def facts(self, channel: str) -> list[Fact]: ...

    def search(
        self,
        query: str,
        scope: Set[str] | None,
        limit: int,
        now: datetime,
        *,
        guest: bool = False,
        similar: Similar | None = None,
    ) -> list[Match]: ...


def is_fork(run: Run) -> bool:
    return any(isinstance(entry.event, RunForked) for entry in run.entries)


@dataclass(frozen=True)
class MemoryAccess:
    """Runs queries on memory for a run.

    All forks of a chat share a channel, so a fork does not read the `live` tables. It reads ones
    that `rebuilt` folds for it from the log's events of these `kinds`.
    """

    store: Store
    live: Memories
    rebuilt: Callable[[Iterable[Entry]], AbstractContextManager[Memories]]
    kinds: tuple[type[Event], ...]

    async def read(self, run: Run, query: Callable[[Memories], T], *, quick: bool = False) -> T:
        """Gives the query's answer. A `quick` query may run on the event loop."""
        if not is_fork(run):
            do = self.store.do_inline if quick else self.store.do
            return await do(lambda: query(self.live))
        own = list(run.entries)

        def read_past() -> T:
            past = enumerate(self._past(own, at=None), 1)
            with self.rebuilt(_moved(entry, run.channel, n) for n, entry in past) as memories:
                return query(memories)

        return await self.store.do(read_past)

    def _past(self, entries: Sequence[Entry], at: str | None) -> Iterator[Entry]:
        """Yields the events that made the memory of a run before its step `at`, oldest first."""
        log = self.store.log
        before = next((n for n, e in enumerate(entries) if e.address == at), len(entries))
        for index, entry in enumerate(entries):
            if isinstance(marker := entry.event, RunForked):
                # The origin is missing if it came from a recording.
                if origin := log.stream(marker.origin):
                    yield from self._past(origin, at if before < index else marker.at)
                yield from (e for e in entries[index:before] if isinstance(e.event, self.kinds))
                return
        upto = entries[min(before, len(entries) - 1)].position - 1
        for after in range(0, upto, BATCH):
            found = log.between(after, min(after + BATCH, upto), self.kinds)
            yield from (entry for entry in found if entry.channel == entries[0].channel)


def _moved(entry: Entry, channel: str, position: int) -> Entry:
    """Gives the entry as it would be if it had been recorded at that place."""
    if isinstance(event := entry.event, RecordImported):
        event = event.but(record=event.record.but(in_channel=channel))
    return replace(entry, channel=channel, position=position, event=event)
