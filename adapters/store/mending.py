"""Mends the damage that can be undone without loss."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from eventsourcing.persistence import StoredEvent

from tamago.adapters.store.content_store import digest_of
from tamago.adapters.store.damage import structural_fault
from tamago.adapters.store.file import connect
from tamago.adapters.store.mapper import Topics
from tamago.adapters.store.packing import is_intact, unpack
from tamago.adapters.store.reader import lenient_text, scanning
from tamago.adapters.store.schema import FORMAT, create_tables
from tamago.domain.engine.events import Event
from tamago.domain.errors import StoreError

PATIENCE = 30
"""Seconds to wait for other processes to leave the file alone."""

_NEARBY_STREAMS = "SELECT DISTINCT originator_id FROM stored_events WHERE abs(rowid - ?) < 2000"
_MEND_EVENT = (
    "UPDATE OR IGNORE stored_events"
    " SET originator_id = ?, originator_version = ?, topic = ?, state = ? WHERE rowid = ?"
)

# Tables are struck from the schema, since dropping them would read their damaged pages.
_SET_ASIDE = """
    PRAGMA writable_schema = ON;
    BEGIN IMMEDIATE;
    CREATE TEMP TABLE old_events AS SELECT * FROM stored_events NOT INDEXED;
    CREATE TEMP TABLE old_contents AS SELECT * FROM contents NOT INDEXED;
    DELETE FROM main.sqlite_master WHERE tbl_name != 'erasures';
    PRAGMA writable_schema = RESET;
"""
# Of two rows with one key, the damaged one gets an impossible version, for `mend_events` to find.
_INSERT = "INSERT OR IGNORE INTO stored_events"
_COLUMNS = "(rowid, originator_id, originator_version, topic, state)"
_PUT_BACK = (
    f"""{_INSERT} {_COLUMNS} SELECT rowid, * FROM old_events ORDER BY NOT intact(
        CAST(originator_id AS BLOB), CAST(originator_version AS INTEGER), CAST(topic AS BLOB),
        CAST(state AS BLOB)), rowid""",
    f"{_INSERT} {_COLUMNS} SELECT rowid, originator_id, -rowid, topic, state FROM old_events",
    "INSERT OR IGNORE INTO contents SELECT * FROM old_contents",
)


def renew_pages(path: Path) -> None:
    """If SQLite finds its pages damaged, rewrites the file from the log's own rows.

    That makes the indexes anew, and leaves the projections to be rebuilt on first use.
    """
    try:
        with closing(connect(path, PATIENCE)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT or not structural_fault(connection):
                return
            connection.create_function("intact", 4, _intact)
            with connection:
                connection.executescript(_SET_ASIDE)
                create_tables(connection)
                for statement in _PUT_BACK:
                    connection.execute(statement)
            connection.execute("VACUUM")
    except (sqlite3.Error, UnicodeError) as error:
        raise StoreError(
            f"Cannot mend the database {path}: {error}. "
            "`tamago restore FILE` puts a backup in its place."
        ) from error


def _intact(stream: bytes | None, version: int, topic: bytes | None, state: bytes | None) -> bool:
    return is_intact(lenient_text(stream or b""), version, lenient_text(topic or b""), state or b"")


def mend_events(connection: sqlite3.Connection) -> int:
    """Restores each row that has one wrong key, topic or bit, which its checksum singles out."""
    topics, mended = list(Topics().of([Event])), []
    with scanning(connection) as reader:
        for position, row in reader.rows():
            if type(row.state) is bytes and not reader.state(position, row):
                streams = [name for (name,) in connection.execute(_NEARBY_STREAMS, [position])]
                guesses = _guesses(row, position, streams, topics)
                if right := next((each for each in guesses if is_intact(*each)), None):
                    mended.append((*right, position))
    return sum(connection.execute(_MEND_EVENT, row).rowcount for row in mended)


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


def mend_contents(connection: sqlite3.Connection) -> int:
    """Stores again, under its right digest, each body that an event misses and some row holds."""
    mended = {}
    with scanning(connection) as reader:
        for position, row in reader.rows():
            reader.entry(position, row)
        for channel in {channel for channel, _ in reader.missing}:
            for (body,) in connection.execute("SELECT body FROM contents"):
                with suppress(ValueError):
                    if (channel, digest := digest_of(channel, unpack(body))) in reader.missing:
                        mended[digest] = body
    connection.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?)", mended.items())
    return len(mended)
