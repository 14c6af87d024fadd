"""The event log port, on one SQLite file."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tamago.adapters.store.content_store import ContentWriter
from tamago.adapters.store.file import SqliteFile
from tamago.adapters.store.mapper import Stub, Topics, to_stored
from tamago.adapters.store.packing import pack
from tamago.adapters.store.reader import LogReader
from tamago.adapters.store.recorder import recorder_on
from tamago.adapters.store.schema import FORMAT, upgrade
from tamago.domain.engine.events import Entry, Event
from tamago.domain.errors import StoreError

RECENT = 256
"""How many of its own last events a process keeps, to read them back without decoding."""

TRUST_SECONDS = 600
"""How long a process trusts that the content it wrote is still sound."""

# A row that differs from the content of its digest is erased or damaged, and this heals it.
_PUT_CONTENT = (
    "INSERT INTO contents VALUES (?, ?)"
    " ON CONFLICT (digest) DO UPDATE SET body = excluded.body WHERE body IS NOT excluded.body"
)


class SqliteLog:
    def __init__(self, path: Path, topics: Topics | None = None, lock_timeout: float = 10) -> None:
        self.path = path
        self.before_append: list[Callable[[], None]] = []
        """Each runs before every commit, and raises StoreError if nothing may be recorded."""
        self.topics = topics or Topics()
        self.file = SqliteFile(path, lock_timeout)
        self._recorder = recorder_on(self.file.connection)
        self._reader = LogReader(self.file.connection, self.topics)
        self._content_writer = ContentWriter()
        self._trusted_until = 0.0
        self._recent: dict[int, Entry] = {}
        self._revision: object = None
        """The revision of the file for which the caches and the two numbers below hold."""
        self._head = self._erasures = 0
        try:
            with self.file:
                self._prepare()
        except BaseException:
            self.close()
            raise

    def append(self, entries: Sequence[Entry]) -> None:
        for prepare in self.before_append:
            prepare()
        writer = self._content_writer
        with self.file:
            try:
                with self.file.transaction(durable=True):
                    self._notice_changes()
                    if entries and entries[0].version == 1:
                        self._renew_trust()
                    rows = [to_stored(entry, self.topics, writer) for entry in entries]
                    positions = self._recorder.insert_events(rows)
                    contents = ((digest, pack(body)) for digest, body in writer.new.items())
                    self.file.connection.executemany(_PUT_CONTENT, contents)
                self._remember(positions or (), entries)
            except BaseException:
                writer.reset()
                self._revision = None  # An interrupt may have come after the commit.
                raise
            writer.saved()

    def stream(self, name: str) -> list[Entry]:
        with self._reading():
            return self._reader.stream(name)

    def ends(self, name: str) -> list[Entry]:
        stubs = self.skim(name)
        return self.at({stub.position for stub in stubs[:1] + stubs[-1:]})

    def skim(self, name: str, after: int = 0) -> list[Stub]:
        """Gives a stream's events past a version. It reads no content, and so is quick."""
        with self._reading():
            return self._reader.skim(name, after)

    def erasures(self) -> int:
        """Counts the runs of `forget` and `repair`, for callers that keep caches."""
        with self.file:
            self._notice_changes()
            return self._erasures

    def head(self) -> int:
        with self.file:
            self._notice_changes()
            return self._head

    def between(self, after: int, upto: int, kinds: Collection[type[Event]]) -> list[Entry]:
        with self.file:
            if (own := self._own(range(after + 1, upto + 1))) is not None:
                wanted = self._reader.topics_of(frozenset(kinds))
                return [entry for entry in own if entry.event.topic in wanted]
            with self._reading():
                return self._reader.between(after, upto, kinds)

    def at(self, positions: Collection[int]) -> list[Entry]:
        with self.file:
            if (own := self._own(sorted(set(positions)))) is not None:
                return own
            with self._reading():
                return self._reader.at(positions)

    def close(self) -> None:
        self.file.close()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self.file, self._reader.snapshot():
            self._notice_changes()
            yield
            if self._reader.met_damage:
                self._trusted_until = 0

    def _notice_changes(self) -> None:
        """Drops what is cached of rows that may have been changed from outside."""
        if (revision := self.file.revision()) == self._revision:
            return
        erasures = self.file.value("SELECT count(*) FROM erasures")
        if erasures != self._erasures:
            self._content_writer.reset()
            self._recent.clear()
        self._reader.contents.reset()
        self._head = self._recorder.max_notification_id() or 0
        self._revision, self._erasures, self._trusted_until = revision, erasures, 0

    def _own(self, positions: Iterable[int]) -> list[Entry] | None:
        """Gives the entries at these positions, if this process has just written them all."""
        self._notice_changes()
        try:
            return list(map(self._recent.__getitem__, positions))
        except KeyError:
            return None

    def _remember(self, positions: Sequence[int], entries: Sequence[Entry]) -> None:
        for position, e in zip(positions, entries, strict=True):
            placed = Entry(e.stream, e.version, e.channel, e.at, e.address, e.event, position)
            self._recent[position], self._head = placed, position
        if len(self._recent) > 2 * RECENT:
            self._recent = dict(list(self._recent.items())[-RECENT:])

    def _renew_trust(self) -> None:
        """Has a new stream write all its content again, unless that is known to be sound."""
        if (now := time.monotonic()) >= self._trusted_until:
            self._content_writer.reset()
            self._trusted_until = now + TRUST_SECONDS

    def _prepare(self) -> None:
        version = self.file.value("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(f"{self.path} was written by a newer Tamago. Upgrade to read it.")
        self.file.configure()
        if version < FORMAT:
            with self.file.transaction(durable=True):
                upgrade(self.file.connection)
