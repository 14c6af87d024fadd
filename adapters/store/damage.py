"""Finds the damage in a database."""

import sqlite3
from collections import Counter
from collections.abc import Sequence

from tamago.adapters.store.reader import scanning
from tamago.domain.engine.events import Damaged, Entry
from tamago.domain.errors import StoreError
from tamago.domain.text import counted

NAMED = 10
"""How many damaged runs a message names."""


class DamageError(StoreError):
    """The database opens, but part of it is damaged."""


def structural_fault(connection: sqlite3.Connection) -> str | None:
    """Says what SQLite finds wrong with its own pages and indexes, if anything."""
    try:
        fault = connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
    except (sqlite3.DatabaseError, UnicodeError) as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise
        fault = str(error)
    return None if fault == "ok" else " ".join(fault.split())


def damaged_entries(connection: sqlite3.Connection) -> list[Entry]:
    """Reads every event with its content. Gives the damaged ones, and those that are missing."""
    damaged, rows, lengths = [], Counter[str](), dict[str, int]()
    with scanning(connection) as reader:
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
    """Names damaged events, as in `3 events of 01hx4 in cli, 01hx7 in cli`."""
    streams = {entry.stream: f"{entry.stream} in {entry.channel}" for entry in damaged}
    named = ", ".join(list(streams.values())[:NAMED])
    more = f" and {len(streams) - NAMED:,} more" if len(streams) > NAMED else ""
    return f"{counted(len(damaged), 'event')} of {named}{more}"
