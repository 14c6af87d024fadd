"""The writer of one stream, and the one place that gives events their versions."""

from collections.abc import Sequence
from typing import Protocol

from tamago.application.ports import Clock
from tamago.domain.engine.events import Entry, Event, RunEnded


class JournalStore(Protocol):
    """What a journal needs of the store."""

    clock: Clock

    async def save(self, journal: "Journal", *, project: bool) -> None: ...


class Journal:
    """Gathers a stream's events until `flush`, so that neighbours share an fsync."""

    def __init__(
        self, store: JournalStore, stream: str, channel: str, entries: Sequence[Entry] = ()
    ) -> None:
        self.stream = stream
        self.channel = channel
        self.entries = list(entries)
        self.saved = len(entries)
        """How many of the entries are durable."""
        self._store = store

    @property
    def ended(self) -> bool:
        """Whether the run's end is durable."""
        return self.saved == len(self.entries) and isinstance(self.entries[-1].event, RunEnded)

    def add(self, event: Event, address: str = "") -> Entry:
        version = len(self.entries) + 1
        entry = Entry(self.stream, version, self.channel, self._store.clock.now(), address, event)
        self.entries.append(entry)
        return entry

    async def flush(self, *, project: bool = False) -> None:
        """Returns once all that was added is durable, and with `project`, projected too."""
        await self._store.save(self, project=project)
