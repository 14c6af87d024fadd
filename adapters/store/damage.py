"""Finds the damage in a database, and mends what can be mended without loss."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from eventsourcing.persistence import StoredEvent

from tamago.adapters.store.file import connect
from tamago.adapters.store.mapper import Topics
from tamago.adapters.store.packing import is_intact
from tamago.adapters.store.reader import LogReader
from tamago.adapters.store.schema import FORMAT, LOG_TABLES
from tamago.domain.engine.events import Damaged, Entry, Event
from tamago.domain.errors import StoreError
from tamago.domain.history.describing import counted

PATIENCE = 30
"""Seconds to wait for other processes to leave the file alone."""

NAMED = 10
"""How many damaged runs a message names."""

_NEARBY_STREAMS = "SELECT DISTINCT originator_id FROM stored_events WHERE abs(rowid - ?) < 2000"
_MEND = (
    "UPDATE OR IGNORE stored_events"
    " SET originator_id = ?, originator_version = ?, topic = ?, state = ? WHERE rowid = ?"
)


class DamageError(StoreError):
    """The database opens, but part of it is damaged."""


def structural_fault(connection: sqlite3.Connection) -> str | None:
    """What SQLite finds wrong with its own pages and indexes, if anything."""
    try:
        fault = connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
    except (sqlite3.DatabaseError, UnicodeError) as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise
        fault = str(error)
    return None if fault == "ok" else " ".join(fault.split())


def damaged_entries(connection: sqlite3.Connection) -> list[Entry]:
    """Reads every event with its content. Gives the damaged ones, and those that are missing."""
    reader = LogReader(connection, Topics(), quiet=True)
    damaged, rows, lengths = [], Counter[str](), dict[str, int]()
    with reader.snapshot():
        for position, row in reader.rows():
            entry = reader.entry(position, row)
            if isinstance(entry.event, Damaged):
                damaged.append(entry)
            rows[entry.stream] += 1
            lengths[entry.stream] = max(lengths.get(entry.stream, 0), entry.version)
        uneven = {name for name, length in lengths.items() if length != rows[name]}
        for stream in sorted(uneven | {entry.stream for entry in damaged}):
            damaged += [entry for entry in reader.stream(stream) if not entry.position]
    return damaged


def describe(damaged: Sequence[Entry]) -> str:
    """Such as `3 events of 01hx4 in cli, 01hx7 in cli`."""
    streams = {entry.stream: f"{entry.stream} in {entry.channel}" for entry in damaged}
    named = ", ".join(list(streams.values())[:NAMED])
    more = f" and {len(streams) - NAMED:,} more" if len(streams) > NAMED else ""
    return f"{counted(len(damaged), 'event')} of {named}{more}"


def mend_events(connection: sqlite3.Connection) -> int:
    """Restores each row that has one wrong key, topic or bit, which its checksum singles out."""
    reader = LogReader(connection, Topics(), quiet=True)
    topics, mended = reader.topics_of(frozenset([Event])), []
    with reader.snapshot():
        for position, row in reader.rows():
            if type(row.state) is bytes and not reader.state(position, row):
                streams = [name for (name,) in connection.execute(_NEARBY_STREAMS, [position])]
                guesses = _guesses(row, position, streams, list(topics))
                if right := next((each for each in guesses if is_intact(*each)), None):
                    mended.append((*right, position))
    return sum(connection.execute(_MEND, row).rowcount for row in mended)


def _guesses(
    row: StoredEvent, position: int, streams: Sequence[str], topics: Sequence[str]
) -> Iterator[tuple[object, int, str, bytes]]:
    stream, version, topic, state = row.originator_id, row.originator_version, row.topic, row.state
    if is_intact(stream, version, topic, state):
        return  # It was damaged before it was sealed.
    yield from ((other, version, topic, state) for other in streams)
    yield from ((stream, other, topic, state) for other in range(1, min(position, 20_000) + 1))
    yield from ((stream, version, other, state) for other in topics)
    number = int.from_bytes(state)
    for bit in range(8 * len(state)):
        yield stream, version, topic, (number ^ 1 << bit).to_bytes(len(state))


def renew_pages(path: Path) -> None:
    """If SQLite finds its pages damaged, rewrites the file with only the log's own tables.

    The projections are then rebuilt on first use. They cannot be dropped in the usual way, which
    would read their damaged pages.
    """
    try:
        with closing(connect(path, PATIENCE)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT or not structural_fault(connection):
                return
            connection.executescript(f"""
                PRAGMA writable_schema = ON;
                DELETE FROM sqlite_master WHERE tbl_name NOT IN {LOG_TABLES};
                PRAGMA writable_schema = RESET;
                VACUUM;
                REINDEX;
            """)
    except (sqlite3.Error, UnicodeError) as error:
        raise StoreError(
            f"Cannot mend the database {path}: {error}. "
            "`tamago restore FILE` puts a backup in its place."
        ) from error
