"""Copies the database while it is in use, checks a copy, and puts one back."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tamago.adapters.store.damage import (
    DamageError,
    damaged_entries,
    describe,
    structural_fault,
)
from tamago.adapters.store.file import connect
from tamago.adapters.store.log import SqliteLog
from tamago.adapters.store.schema import FORMAT
from tamago.domain.errors import StoreError, TamagoError, UsageError

_COMPANIONS = ("", "-wal", "-shm")


def back_up(database: Path, target: Path, *, overwrite: bool = False) -> int:
    """Writes one moment's state, whole or not at all, and gives its number of events."""
    if not database.is_file():
        raise TamagoError(f"There is no database at {database} yet.")
    if target.resolve() in _files(database.resolve()):
        raise UsageError(f"{target} is the database itself. Name another file.")
    if target.exists() and not target.is_file():
        raise UsageError(f"{target} is not a file. Name one, such as {target / 'backup.db'}.")
    if target.exists() and not overwrite:
        raise UsageError(f"{target} exists. Name another file, or add --force to replace it.")
    with (
        _explained(f"Cannot back up {database} to {target}"),
        _connect(database) as source,
        _snapshot(source, target.parent) as copy,
    ):
        try:
            events = check(copy)
        except DamageError as error:
            raise StoreError(f"{error}. Nothing was written. Run `tamago repair` first") from None
        copy.replace(target)
    return events


def restore(backup: Path, database: Path, kept: Path) -> int:
    """Checks the backup, saves the database as `kept` and replaces it. Gives the events."""
    if not backup.is_file():
        raise UsageError(f"There is no file {backup}.")
    if backup.resolve() == database.resolve():
        raise UsageError(f"{backup} is the database itself. Name a backup.")
    with (
        _explained(f"Cannot restore {backup}"),
        _connect(backup, "ro") as source,
        _snapshot(source, database.parent) as copy,
    ):
        events = check(copy)
        if database.exists() and _overwrite(database, copy, kept):
            return events
        for old, new in zip(_files(database), _files(kept), strict=True):
            if old.exists():
                old.replace(new)
        with _connect(copy) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
        copy.replace(database)
    return events


def check(path: Path) -> int:
    """The number of events in a sound database that this release can read. Raises StoreError."""
    try:
        with _connect(path, "ro") as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if version > FORMAT:
                raise StoreError("it was written by a newer Tamago")
            if not version or "stored_events" not in tables:
                raise StoreError("it is not a Tamago database")
            if fault := structural_fault(connection):
                raise DamageError(f"it is damaged ({fault})")
            if damaged := damaged_entries(connection):
                raise DamageError(f"it is damaged ({describe(damaged)})")
            return int(connection.execute("SELECT count(*) FROM stored_events").fetchone()[0])
    except (sqlite3.Error, UnicodeError) as error:
        raise StoreError(str(error)) from None


def stream_length(path: Path, stream: str) -> int:
    """How many events of a stream another database holds, or 0 if it cannot be read."""
    query = "SELECT count(*) FROM stored_events WHERE originator_id = ?"
    try:
        with _connect(path, "ro") as connection:
            return int(connection.execute(query, [stream]).fetchone()[0])
    except sqlite3.Error:
        return 0


@contextmanager
def log_of(path: Path) -> Iterator[SqliteLog]:
    """Reads a copy, since opening a log writes to its file. Raises StoreError."""
    with (
        _explained(f"Cannot read {path}"),
        _connect(path, "ro") as source,
        _snapshot(source, path.parent) as copy,
        closing(SqliteLog(copy)) as log,
    ):
        yield log


def _overwrite(database: Path, copy: Path, kept: Path) -> bool:
    """Replaces the content in one transaction. False if the file is too damaged for that."""
    try:
        with _connect(database, timeout=1) as current, _connect(copy) as source:
            # In WAL mode even an idle connection holds a shared lock, which this runs into.
            current.execute("PRAGMA locking_mode = EXCLUSIVE")
            current.executescript("BEGIN EXCLUSIVE; COMMIT; PRAGMA journal_mode = WAL")
            with _snapshot(current, kept.parent) as old:
                old.replace(kept)
            source.backup(current)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise StoreError(
                f"another process has {database} open. Stop `tamago serve` and any chat first"
            ) from None
        if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            raise
        return False
    return True


@contextmanager
def _snapshot(source: sqlite3.Connection, folder: Path) -> Iterator[Path]:
    """A private, self-contained copy, removed afterwards unless it has been moved."""
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".tamago-")
    os.close(descriptor)
    copy = Path(name)
    try:
        with _connect(copy) as target:
            # Page by page, not VACUUM INTO, which may renumber the rows that are positions.
            source.backup(target)
            target.execute("PRAGMA journal_mode = DELETE")
        yield copy
    finally:
        for path in _files(copy):
            path.unlink(missing_ok=True)


def _connect(path: Path, mode: str = "rw", timeout: float = 30) -> closing[sqlite3.Connection]:
    return closing(connect(path, timeout, mode))


def _files(database: Path) -> list[Path]:
    return [database.with_name(database.name + suffix) for suffix in _COMPANIONS]


@contextmanager
def _explained(attempt: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, StoreError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        raise StoreError(f"{attempt}: {str(cause).rstrip('.')}.") from None
