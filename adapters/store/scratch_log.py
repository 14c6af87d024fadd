"""A log that lasts only as long as its process, for a rerun."""

from collections.abc import Collection, Sequence
from pathlib import Path

from tamago.adapters.store.log import SqliteLog
from tamago.application.ports import Duplicate
from tamago.domain.engine.events import Entry, Event


class ScratchLog(SqliteLog):
    """Keeps its entries as they are, since encoding them would take a fifth of a rerun's time.

    Only the projections are in its file, which no other connection may open.
    """

    def __init__(self, path: Path, lock_timeout: float) -> None:
        super().__init__(path, lock_timeout=lock_timeout)
        self.file.make_private()
        self._entries: list[Entry] = []
        self._streams: dict[str, dict[int, Entry]] = {}

    def append(self, entries: Sequence[Entry]) -> None:
        if any(entry.version in self._streams.get(entry.stream, ()) for entry in entries):
            raise Duplicate
        for position, e in enumerate(entries, len(self._entries) + 1):
            placed = Entry(e.stream, e.version, e.channel, e.at, e.address, e.event, position)
            self._entries.append(placed)
            self._streams.setdefault(e.stream, {})[e.version] = placed

    def stream(self, name: str) -> list[Entry]:
        return list(self._streams.get(name, {}).values())

    def ends(self, name: str) -> list[Entry]:
        entries = self.stream(name)
        return entries[:1] + entries[1:][-1:]

    def head(self) -> int:
        return len(self._entries)

    def between(self, after: int, upto: int, kinds: Collection[type[Event]]) -> list[Entry]:
        wanted = self._reader.topics_of(frozenset(kinds))
        return [entry for entry in self._entries[after:upto] if entry.event.topic in wanted]

    def at(self, positions: Collection[int]) -> list[Entry]:
        known = (each for each in sorted(set(positions)) if 0 < each <= len(self._entries))
        return [self._entries[position - 1] for position in known]
