"""A process's one connection to the database, since each commit empties any other's cache."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from tamago.adapters.store.sqlite_versions import require_supported
from tamago.application.ports import Busy, Duplicate
from tamago.domain.errors import StoreError

T = TypeVar("T")

CACHE_KIB = 1024
"""The system caches the file too."""


def connect(path: Path, timeout: float, mode: str = "rw") -> sqlite3.Connection:
    """Opens an existing database in autocommit mode. Every connection is made here."""
    require_supported(sqlite3.sqlite_version_info)
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    connection = sqlite3.connect(
        uri, timeout=timeout, uri=True, isolation_level=None, check_same_thread=False
    )
    # On macOS a plain fsync leaves data in the drive's cache. Other systems ignore these.
    connection.execute("PRAGMA fullfsync = ON")
    connection.execute("PRAGMA checkpoint_fullfsync = ON")
    return connection


def create_private(path: Path) -> None:
    """Makes an empty file that only its owner can read, unless there is one."""
    # Only ever a new file: closing another handle on an open one drops SQLite's locks.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


def used_bytes(connection: sqlite3.Connection) -> int:
    used = "SELECT (page_count - freelist_count) * page_size"
    tables = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return int(connection.execute(f"{used} FROM {tables}").fetchone()[0])


class SqliteFile:
    """The database. `with file:` gives one thread the connection, and explains its errors."""

    def __init__(self, path: Path, lock_timeout: float) -> None:
        self.path = path
        self.hurried = False
        self.expendable = False
        self._lock = threading.RLock()
        self._rewrites = self._depth = 0
        self._data_version: int | None = None
        """As last read while the lock has been held."""
        self._patience = self._waits = round(lock_timeout * 1000)
        with self:
            create_private(path)
            self.connection = connect(path, lock_timeout)

    def __enter__(self) -> None:
        self._lock.acquire()
        self._depth += 1
        if (waits := 0 if self.hurried else self._patience) != self._waits:
            with suppress(sqlite3.ProgrammingError):  # Closed, as the first statement will say.
                self.connection.execute(f"PRAGMA busy_timeout = {waits}")
                self._waits = waits

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        hurried = self.hurried
        self._release()
        if error is None or isinstance(error, StoreError):
            return
        # SQLAlchemy and eventsourcing both wrap the driver's errors.
        cause = error.__cause__ if isinstance(error.__cause__, sqlite3.Error) else error
        name = getattr(cause, "sqlite_errorname", "")
        if hurried and name.startswith("SQLITE_BUSY"):
            raise Busy from None
        if name == "SQLITE_CONSTRAINT_PRIMARYKEY" and "stored_events" in str(cause):
            raise Duplicate from None
        if isinstance(cause, sqlite3.Error | OSError):
            raise StoreError(f"Cannot use the database {self.path}: {cause}.") from error

    def at_once(self, work: Callable[[], T]) -> T:
        if not self._lock.acquire(blocking=False):
            raise Busy
        self._depth += 1
        self.hurried = True
        try:
            return work()
        finally:
            self.hurried = False
            self._release()

    def _release(self) -> None:
        self._depth -= 1
        if not self._depth:
            self._data_version = None
        self._lock.release()

    def configure(self) -> None:
        self.connection.execute("PRAGMA synchronous = FULL")
        self.connection.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
        # SQLite does not wait for the lock here, and two first starts may meet.
        for _ in range(100):
            with suppress(sqlite3.OperationalError):
                self.value("PRAGMA journal_mode = WAL")
                return
            time.sleep(0.02)
        self.value("PRAGMA journal_mode = WAL")

    def make_expendable(self) -> None:
        """Has no commit wait for the disk, as the file is a scratch one."""
        self.connection.execute("PRAGMA synchronous = OFF")
        self.expendable = True

    def make_private(self) -> None:
        """Shuts out every other connection, so that a commit takes no lock and writes only once."""
        self.value("PRAGMA journal_mode = MEMORY")
        self.value("PRAGMA locking_mode = EXCLUSIVE")
        self.connection.execute(f"PRAGMA cache_size = -{32 * CACHE_KIB}")

    @contextmanager
    def transaction(self, *, durable: bool) -> Iterator[None]:
        execute = self.connection.execute
        relaxed = not (durable or self.expendable)
        try:
            if relaxed:
                execute("PRAGMA synchronous = NORMAL")
            with self.connection:
                execute("BEGIN IMMEDIATE")
                yield
                # A commit would then succeed, and confirm what is not there.
                if not self.connection.in_transaction:
                    raise sqlite3.OperationalError("a transaction was ended from outside")
        finally:
            if relaxed:
                execute("PRAGMA synchronous = FULL")

    def revision(self) -> tuple[int, int]:
        """Gives a mark that changes with every commit of another connection, and with `rewritten`.

        While it stays the same, what this process knows of the file still holds. Outside a
        transaction asking takes a file lock, so one answer serves a whole `with` or `at_once`.
        """
        if self._data_version is None or self.connection.in_transaction:
            self._data_version = self.value("PRAGMA data_version")
        return self._data_version, self._rewrites

    def rewritten(self) -> None:
        """Notes that this connection has changed rows of the log, and not only added some."""
        self._rewrites += 1

    def value(self, query: str) -> int:
        number: int = self.connection.execute(query).fetchone()[0]
        return number

    def close(self) -> None:
        with self._lock:
            self.connection.close()
