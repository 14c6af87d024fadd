"""Gives a run the memory that it may read: its person's, or for a fork the original's."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol, TypeVar

from tamago.application.engine.run import Run
from tamago.application.engine.scanning import oldest_first
from tamago.application.engine.store import Store
from tamago.domain.engine.events import Entry, Event, RunForked
from tamago.domain.memory.facts import Fact
from tamago.domain.memory.records import BUSY_GAP, Memory, MemoryRecord, Recall, RecordImported
from tamago.domain.memory.summaries import Thread

T = TypeVar("T")


class Recollection(NamedTuple):
    """What a turn recalls. `head` is the next record's parent, and the window is oldest first."""

    head: str
    window: tuple[Memory, ...]
    related: Sequence[MemoryRecord]
    facts: Sequence[Fact]
    thread: Thread
    cache_expired: bool
    """Whether the silence before this turn has ended a stretch."""
    since_cut: Set[str]
    """The ids of the turns that have joined the window since it was last cut back."""


class ResultPlace(NamedTuple):
    """Where in the log a tool's result is. `id` is that of its `Original`."""

    run: str
    position: int
    id: str


class Match(NamedTuple):
    """A record that a search found, with the result of its tools that matched best, if any did."""

    record: MemoryRecord
    result: ResultPlace | None


Similar = Callable[[Set[str], Sequence[int]], Mapping[int, float]]
"""Scores some channels' records by meaning, given a few found by words. All go by position."""


class Memories(Protocol):
    """The queries on memory. They block."""

    def scope(self, channel: str) -> Set[str]:
        """Gives the channels whose facts and records a chat may read."""

    def recollect(
        self,
        channel: str,
        asked: Recall,
        now: datetime,
        guest: bool = False,
        cache_lifetime: timedelta = BUSY_GAP,
    ) -> Recollection: ...

    def thread(self, channel: str, guest: bool) -> Thread: ...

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


class Persons(Protocol):
    async def settle(self, channel: str) -> None:
        """Records whose a chat is, if only the settings say so yet."""

    def scope(self, channel: str, before: int | None = None) -> set[str]:
        """Gives a chat's scope as it was before a position in the log. It blocks."""


@dataclass(eq=False, repr=False)
class MemoryAccess:
    """Runs queries on memory for a run.

    All forks of a chat share a channel, so a fork does not read the `live` tables. It reads ones
    that `rebuilt` folds for it from the log's events of these `kinds`.
    """

    store: Store
    persons: Persons
    live: Memories
    rebuilt: Callable[[Iterable[Entry]], AbstractContextManager[Memories]]
    kinds: tuple[type[Event], ...]

    async def read(self, run: Run, query: Callable[[Memories], T], *, quick: bool = False) -> T:
        """Gives the query's answer. A `quick` query may run on the event loop."""
        if not run.is_fork:
            await self.persons.settle(run.channel)
            do = self.store.do_inline if quick else self.store.do
            return await do(lambda: query(self.live))
        own = list(run.entries)

        def read_past() -> T:
            past = enumerate(self._past(own, None, run.channel), 1)
            with self.rebuilt(replace(entry, position=n) for n, entry in past) as memories:
                return query(memories)

        return await self.store.do(read_past)

    def _past(self, entries: Sequence[Entry], at: str | None, into: str) -> Iterator[Entry]:
        """Yields the events that made the memory of a run before its step `at`, oldest first.

        Those of its own chat are moved `into` a channel, and its person's other chats below that.
        """
        log = self.store.log
        before = next((n for n, e in enumerate(entries) if e.address == at), len(entries))
        for index, entry in enumerate(entries):
            if isinstance(marker := entry.event, RunForked):
                # The origin is missing if it came from a recording.
                if origin := log.stream(marker.origin):
                    yield from self._past(origin, at if before < index else marker.at, into)
                own = (e for e in entries[index:before] if isinstance(e.event, self.kinds))
                yield from (_moved(entry, into) for entry in own)
                return
        upto = entries[min(before, len(entries) - 1)].position - 1
        channel = entries[0].channel
        places = {each: f"{into}//{each}" for each in self.persons.scope(channel, upto + 1)}
        places[channel] = into
        found = oldest_first(log, self.kinds, upto=upto)
        yield from (_moved(e, places[e.channel]) for e in found if e.channel in places)


def _moved(entry: Entry, channel: str) -> Entry:
    """Gives the entry as it would be if it had been recorded in that channel."""
    if isinstance(event := entry.event, RecordImported):
        event = event.but(record=event.record.but(in_channel=channel))
    return replace(entry, channel=channel, event=event)
