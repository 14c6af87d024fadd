"""The event log port, on one SQLite file."""

from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from tamago.adapters.store.content_store import ContentReader, ContentWriter, Erased
from tamago.adapters.store.file import SqliteFile
from tamago.adapters.store.mapper import EntryMapper, Stub, Topics
from tamago.adapters.store.packing import unpack
from tamago.adapters.store.recorder import Datastore, Recorder, Stale
from tamago.domain.engine.events import Entry, Event
from tamago.domain.errors import StoreError

FORMAT = 1
"""The version of the file's own tables, kept as SQLite's `user_version`."""

RECENT = 128
"""How many of its own last events a process keeps, to project them without decoding."""

_ROWS = "SELECT rowid, originator_id, originator_version, topic, state FROM stored_events"


class SqliteLog:
    def __init__(self, path: Path, topics: Topics | None = None, lock_timeout: float = 10) -> None:
        self.path = path
        self.before_append: Callable[[], None] = lambda: None
        """Raises StoreError if this process must not record any more."""
        self.topics = topics or Topics()
        self.file = SqliteFile(path, lock_timeout)
        self._recorder = Recorder(Datastore(self.file))
        self._content_writer, self._content_reader = ContentWriter(), ContentReader(self._content)
        self._mapper = EntryMapper(self.topics, self._content_writer, self._content_reader)
        self._recent: dict[int, Entry] = {}
        self._wanted: dict[frozenset[type[Event]], set[str]] = {}
        self._erasures = 0
        try:
            with self.file:
                self._prepare()
        except BaseException:
            self.close()
            raise

    def append(self, entries: Sequence[Entry]) -> None:
        self.before_append()
        with self.file:
            try:
                stored = [self._mapper.to_stored(entry) for entry in entries]
                positions = self._recorder.insert_events(
                    stored, contents=self._content_writer.new, erasures=self._erasures
                )
            except Stale:
                self._notice_erasures()
                self.append(entries)
                return
            except BaseException:
                self._content_writer.reset()
                raise
            self._content_writer.saved()
            if len(self._recent) > 2 * RECENT:
                self._recent = dict(list(self._recent.items())[-RECENT:])
            for position, e in zip(positions or (), entries, strict=True):
                placed = Entry(e.stream, e.version, e.channel, e.at, e.address, e.event, position)
                self._recent[position] = placed

    def stream(self, name: str) -> list[Entry]:
        return self._select("WHERE originator_id = ? ORDER BY originator_version", [name])

    def skim(self, name: str, after: int = 0) -> list[Stub]:
        """A stream's events past a version, far faster than `stream` since no content is read."""
        clause = "WHERE originator_id = ? AND originator_version > ? ORDER BY originator_version"
        with self.file:
            rows = self.file.connection.execute(f"{_ROWS} {clause}", [name, after]).fetchall()
        return [self._mapper.to_stub(row) for row in rows]

    def erasures(self) -> int:
        """How many times `forget` has run, for callers that keep caches."""
        with self.file:
            self._notice_erasures()
            return self._erasures

    def head(self) -> int:
        with self.file:
            return self.file.value("SELECT max(rowid) FROM stored_events") or 0

    def between(self, after: int, upto: int, kinds: Collection[type[Event]]) -> list[Entry]:
        key = frozenset(kinds)
        wanted = self._wanted.get(key) or self._wanted.setdefault(key, self.topics.of(kinds))
        with self.file:
            self._notice_erasures()
            own = list(takewhile(bool, map(self._recent.get, range(after + 1, upto + 1))))
        if len(own) == upto - after:
            return [entry for entry in own if entry and entry.event.topic in wanted]
        return self._select("WHERE rowid > ? AND rowid <= ?", [after, upto], wanted)

    def at(self, positions: Collection[int]) -> list[Entry]:
        clause = "WHERE rowid IN (SELECT value FROM json_each(?)) ORDER BY rowid"
        return self._select(clause, [str(list(positions))])

    def close(self) -> None:
        self.file.close()

    def _select(
        self, clause: str, values: list[Any], wanted: set[str] | None = None
    ) -> list[Entry]:
        with self.file:
            self._notice_erasures()
            entries = []
            for row in self.file.connection.execute(f"{_ROWS} {clause}", values).fetchall():
                if wanted is None or row[3] in wanted:
                    entries.append(self._recent.get(row[0]) or self._mapper.to_entry(row))
                else:
                    self.topics.require(row[3])
            return entries

    def _content(self, digest: str) -> bytes:
        row = self.file.connection.execute(
            "SELECT body FROM contents WHERE digest = ?", [digest]
        ).fetchone()
        if row is None:
            raise ValueError(f"its content {digest} is missing")
        if row[0] is None:
            raise Erased
        return unpack(row[0])

    def _notice_erasures(self) -> None:
        erasures = self.file.value("SELECT count(*) FROM erasures")
        if erasures != self._erasures:
            self._erasures = erasures
            self._content_writer.reset()
            self._content_reader.reset()
            self._recent.clear()

    def _prepare(self) -> None:
        version = self.file.value("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(f"{self.path} was written by a newer Tamago. Upgrade to read it.")
        self.file.configure()
        if version == 0:
            with self._recorder.datastore.transaction(commit=True) as cursor:
                cursor.execute(f"PRAGMA user_version = {FORMAT}")
                for statement in self._recorder.create_table_statements:
                    cursor.execute(statement)
