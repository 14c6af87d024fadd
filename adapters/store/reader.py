"""Reads entries through the library's recorder, and checks each row and its content.

A damaged event is read as `Damaged`, and raises nothing, so that it costs only its own run.
"""

import logging
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, NamedTuple

from eventsourcing.persistence import StoredEvent
from pydantic import ValidationError
from pydantic_core import from_json

from tamago.adapters.store.content_reader import ContentReader
from tamago.adapters.store.content_store import digest_of
from tamago.adapters.store.mapper import Stub, Topics
from tamago.adapters.store.packing import SEALED, is_intact, is_sealed, unpack
from tamago.adapters.store.recorder import recorder_on
from tamago.domain.engine.events import (
    UNKNOWN_CHANNEL,
    Damaged,
    Entry,
    Event,
    RunDamaged,
    RunEnded,
    RunForgotten,
    RunStarted,
)
from tamago.domain.errors import StoreError

PAGE = 2000

lenient_text = partial(str, encoding="utf-8", errors="replace")
"""A text factory under which a damaged column fails its own row, and not the whole query."""

# The recorder gives a stream's events without their positions.
_POSITIONS = "SELECT rowid FROM stored_events WHERE originator_id = ? ORDER BY originator_version"

_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, OSError)

logger = logging.getLogger(__name__)


class State(NamedTuple):
    """What a row's `state` column holds."""

    channel: str
    milliseconds: int
    address: str
    fields: dict[str, Any]

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.milliseconds / 1000, UTC)


class LogReader:
    """Reads rows, within a `snapshot`. A `quiet` one logs nothing about the damage it meets."""

    def __init__(
        self, connection: sqlite3.Connection, topics: Topics, *, quiet: bool = False
    ) -> None:
        self.contents = ContentReader(topics, self._content)
        self.topics_of = cache(topics.of)
        self.met_damage = False
        """Whether it has, during the latest snapshot."""
        self.missing: set[tuple[str, str]] = set()
        """The channels and digests of the content that it found no row for."""
        self._connection = connection
        self._recorder = recorder_on(connection)
        self._topics = topics
        self._quiet = quiet
        self._reported: set[str] = set()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads one moment's rows, so that another process's `forget` never looks like damage."""
        connection, self.met_damage = self._connection, False
        if own := not connection.in_transaction:
            connection.execute("BEGIN")
        connection.text_factory = lenient_text
        try:
            yield
        finally:
            connection.text_factory = str
            if own:
                connection.rollback()
            self.contents.trim()

    def stream(self, name: str) -> list[Entry]:
        """Gives a stream's entries. One whose row is missing is `Damaged`, and has no position."""
        entries = [self.entry(position, row) for position, row in self._rows_of(name)]
        unfinished = entries and not isinstance(entries[-1].event, RunEnded)
        if unfinished and isinstance(entries[0].event, RunStarted) and self._strayed(entries[-1]):
            entries.append(self.entry(0, StoredEvent(name, len(entries) + 1, "", b"")))
        return entries

    def skim(self, name: str, after: int) -> list[Stub]:
        stubs = []
        for position, row in self._rows_of(name, after):
            if state := self.state(position, row):
                stubs.append(Stub(position, self._topics.kind(row.topic), *state[1:]))
            else:
                stubs.append(Stub(position, type(self._stand_in(row)), *self._nearest(row)[1:]))
        return stubs

    def between(self, after: int, upto: int, kinds: Collection[type[Event]]) -> list[Entry]:
        wanted, entries = self.topics_of(frozenset(kinds)), []
        for row in self._recorder.select_notifications(after + 1, max(upto - after, 0), upto):
            if row.topic in wanted or not self._sound(row.id, row):
                entry = self.entry(row.id, row)
                if isinstance(entry.event, tuple(kinds)):
                    entries.append(entry)
        return entries

    def at(self, positions: Collection[int]) -> list[Entry]:
        select = self._recorder.select_notifications
        return [self.entry(p, row) for p in sorted(set(positions)) for row in select(p, 1, p)]

    def replaced(self, events: Mapping[int, Event]) -> list[Entry]:
        """Gives the entries at some positions, with these events in the place of their own."""
        select = self._recorder.select_notifications
        return [self.entry(p, row, events[p]) for p in events for row in select(p, 1, p)]

    def rows(self, after: int = 0) -> Iterator[tuple[int, StoredEvent]]:
        """Yields every row past a position, unchecked and a page at a time."""
        while page := self._recorder.select_notifications(after + 1, PAGE):
            yield from ((row.id, row) for row in page)
            after = max(page[-1].id, after + 1)
            self.contents.trim()

    def entry(self, position: int, row: StoredEvent, event: Event | None = None) -> Entry:
        state = self.state(position, row)
        event = event or (state and self._event(row, state)) or self._stand_in(row)
        state = state or self._nearest(row)
        version = row.originator_version if type(row.originator_version) is int else 0
        stream = str(row.originator_id)
        return Entry(stream, version, state.channel, state.at, state.address, event, position)

    def state(self, position: int, row: StoredEvent) -> State | None:
        """Gives the row's state, or None if any of its columns is damaged."""
        return _parsed(row) if self._sound(position, row) else None

    def _sound(self, position: int, row: StoredEvent) -> bool:
        stream, version, state = row.originator_id, row.originator_version, row.state
        if type(state) is not bytes or type(stream) is not str or not _possible(version, position):
            return False
        if not (is_intact(stream, version, row.topic, state) if is_sealed(state) else _parsed(row)):
            return False
        if state.startswith(SEALED):
            # The row is as it was written, so an unknown topic is a newer release's.
            self._topics.require(row.topic)
        return row.topic in self.topics_of(frozenset([Event]))

    def _event(self, row: StoredEvent, state: State) -> Event | None:
        try:
            return self.contents.event(state.channel, row.topic, state.fields)
        except _UNREADABLE as error:
            if isinstance(error, ValidationError) and row.state.startswith(SEALED):
                raise StoreError(
                    f"The log holds a {row.topic} written by a newer Tamago. Upgrade to read it."
                ) from error
            return None

    def _stand_in(self, row: StoredEvent) -> Damaged:
        self.met_damage = True
        if not self._quiet and (stream := str(row.originator_id)) not in self._reported:
            self._reported.add(stream)
            logger.warning("An event of %r is damaged. `tamago doctor` says more.", stream)
        if row.topic not in self.topics_of(frozenset([Event])):
            return RunDamaged() if row.originator_version == 1 else Damaged()
        kind = self._topics.kind(row.topic)
        starts_run = row.originator_version == 1 and issubclass(kind, RunStarted | RunForgotten)
        return (RunDamaged if starts_run else Damaged)(was=kind.topic)

    def _nearest(self, row: StoredEvent) -> State:
        """Gives the channel and time for an unreadable row, from a sound one of its stream."""
        for sibling in self._recorder.select_events(row.originator_id, limit=3):
            if state := self.state(3, sibling):
                return state._replace(address="", fields={})
        return State(UNKNOWN_CHANNEL, 0, "", {})

    def _rows_of(self, name: str, after: int = 0) -> Iterator[tuple[int, StoredEvent]]:
        """Yields a row for each version past `after`, and an empty one for any that is missing."""
        rows = self._recorder.select_events(name, gt=after)
        positions = [position for (position,) in self._connection.execute(_POSITIONS, [name])]
        for position, row in zip(positions[len(positions) - len(rows) :], rows, strict=False):
            if _possible(row.originator_version, position):
                for missing in range(after + 1, row.originator_version):
                    yield 0, StoredEvent(name, missing, "", b"")
                after = row.originator_version
                yield position, row
        for missing in range(after + 1, len(positions) + 1):
            yield 0, StoredEvent(name, missing, "", b"")

    def _strayed(self, last: Entry) -> bool:
        """Whether a run's next event, perhaps an action's intent, stands under a damaged key."""
        return any(
            type(row.state) is bytes
            and is_intact(last.stream, last.version + 1, row.topic, row.state)
            for _, row in self.rows(last.position)
        )

    def _content(self, channel: str, digest: str) -> bytes:
        query = "SELECT body FROM contents WHERE digest = ?"
        if (row := self._connection.execute(query, [digest]).fetchone()) is None:
            self.missing.add((channel, digest))
            raise ValueError(f"its content {digest} is missing")
        if digest_of(channel, body := unpack(row[0])) != digest:
            raise ValueError(f"its content {digest} is damaged")
        return body


@contextmanager
def scanning(connection: sqlite3.Connection) -> Iterator[LogReader]:
    """Lends a reader of one moment's rows, for a check or a repair. It logs no damage."""
    reader = LogReader(connection, Topics(), quiet=True)
    with reader.snapshot():
        yield reader


def _possible(version: object, position: int) -> bool:
    return type(version) is int and 1 <= version <= position


def _parsed(row: StoredEvent) -> State | None:
    with suppress(*_UNREADABLE):
        state = State(*from_json(unpack(row.state)))
        if tuple(map(type, state)) == (str, int, str, dict) and state.at:
            return state
    return None
