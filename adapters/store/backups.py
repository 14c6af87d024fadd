"""Copies the database while it is in use, checks a copy, and puts one back."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from tamago.adapters.store.damage import (
    DamageError,
    damaged_entries,
    describe,
    structural_fault,
)
from tamago.adapters.store.file import connect
from tamago.adapters.store.schema import FORMAT
from tamago.domain.errors import StoreError, TamagoError, UsageError

_COMPANIONS = ("", "-wal", "-shm")
_STAGE = ".restoring"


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
        if (held := _events_in(target)) > events:
            # A log only grows, so this one was emptied or set back. The file may be all there is.
            raise StoreError(
                f"that file holds {held:,} events, and the database only {events:,}. Nothing was "
                "written. Restore that file, delete it, or name another"
            )
        copy.replace(target)
    return events


def _events_in(path: Path) -> int:
    """Counts the events in a backup. Any other file, or none, has 0."""
    try:
        with _connect(path, "ro") as connection:
            return int(connection.execute("SELECT count(*) FROM stored_events").fetchone()[0])
    except (sqlite3.Error, UnicodeError):
        return 0


class Staged(NamedTuple):
    """A restore under way. `copy` is the backup, and `replaced` a copy of the database, if any."""

    copy: Path
    replaced: Path | None
    events: int


@contextmanager
def restoring(backup: Path, database: Path, kept: Path) -> Iterator[Staged]:
    """Lends a checked copy of the backup to be changed, and then makes that copy the database.

    The database is locked meanwhile, is saved as `kept`, and changes all at once or not at all.
    The caller sees to it that only one restore runs at a time.
    """
    if not backup.is_file():
        raise UsageError(f"There is no file {backup}.")
    if backup.resolve() == database.resolve():
        raise UsageError(f"{backup} is the database itself. Name a backup.")
    with _explained(f"Cannot restore {backup}"), ExitStack() as stack:
        folder = database.with_name(_STAGE)
        stack.enter_context(_emptied(folder))
        copy, old = folder / database.name, folder / "replaced.db"
        with _connect(backup, "ro") as source, _snapshot(source, folder) as snapshot:
            events = check(snapshot)
            snapshot.replace(copy)
        current = _locked(database, stack) if database.exists() else None
        readable = current is not None and _unless_damaged(lambda: _copy(current, old))
        yield Staged(copy, old if readable else None, events)
        with _connect(copy) as source:
            source.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_checkpoint(TRUNCATE)")
            if current is not None and readable:
                _copy(current, kept)
                if _unless_damaged(lambda: source.backup(current)):
                    return
        if current is not None:
            current.close()
        # The database goes first: without its WAL it could pass for a sound one, from earlier.
        for path, aside in zip(_files(database), _files(kept), strict=True):
            if path.exists():
                path.replace(aside)
        copy.replace(database)


def check(path: Path) -> int:
    """Counts a database's events. Raises StoreError unless it is sound and can be read."""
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


@contextmanager
def _emptied(folder: Path) -> Iterator[None]:
    """Lends a private folder. What a killed restore left in it is removed first."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield
    finally:
        shutil.rmtree(folder)


def _locked(database: Path, stack: ExitStack) -> sqlite3.Connection | None:
    """Gives the only connection to the database, or None if the file is too damaged for one."""
    current = stack.enter_context(_connect(database, timeout=1))
    # In WAL mode even an idle connection holds a shared lock, which this runs into.
    script = "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT; PRAGMA journal_mode = WAL"
    try:
        if _unless_damaged(lambda: current.executescript(script)):
            return current
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise StoreError(
                f"another process has {database} open. Stop `tamago serve` and any chat first"
            ) from None
        raise
    current.close()
    return None


def _unless_damaged(work: Callable[[], object]) -> bool:
    """Does the work, and says False if damage to a database kept it from being done."""
    try:
        work()
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise
        return False
    return True


def _copy(source: sqlite3.Connection, target: Path) -> None:
    with _snapshot(source, target.parent) as snapshot:
        snapshot.replace(target)


@contextmanager
def _snapshot(source: sqlite3.Connection, folder: Path) -> Iterator[Path]:
    """Lends a private, self-contained copy, and removes it unless it has been moved."""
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
