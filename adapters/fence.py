"""Stops a process whose database or locks are no longer the ones that others would find.

An open file takes writes even after it is deleted or replaced. Without this check, Tamago would
confirm messages that the next start cannot see.
"""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from tamago.adapters.locks import FileLocks, identity, locks_beside
from tamago.adapters.store.file import SqliteFile
from tamago.domain.errors import StoreError

WATCH_SECONDS = 1

_WATCHING = "watching"
"""The lock by which `serve` shows that it is alive and has found its files in order."""


class Fence:
    """Remembers which files the database had when it was opened."""

    def __init__(self, file: SqliteFile, locks: FileLocks) -> None:
        self._file, self._locks = file, locks
        self._files = {path: identity(path) for path in _files_of(file.path)}

    def check(self) -> None:
        """Raises StoreError unless this process may still record. It runs before every commit."""
        for path, opened in self._files.items():
            if opened and identity(path) != opened:
                self._empty_write_ahead_log()
                raise StoreError(
                    f"{path} was deleted, moved or replaced while Tamago had it open, so nothing "
                    "more is recorded or run. Start Tamago again."
                )
        self._locks.renew()

    async def watch(self, stop: asyncio.Event) -> None:
        """Waits for `stop`. Raises StoreError as soon as the files are not fit to go on with."""
        lock = None
        try:
            while not stop.is_set():
                self.check()
                require_writable(self._file.path)
                lock = lock or self._locks.claim(_WATCHING)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), WATCH_SECONDS)
        finally:
            if lock:
                lock.release()

    def _empty_write_ahead_log(self) -> None:
        """Moves the latest commits into the database that they belong to.

        They would be lost with a deleted log, and would damage a file put in the database's place.
        """
        _, (log, opened), _ = self._files.items()
        if identity(log) in (opened, None):
            with suppress(StoreError), self._file:
                self._file.value("PRAGMA wal_checkpoint(TRUNCATE)")


def require_writable(database: Path) -> None:
    """Raises StoreError if a new process could not record in the database, or take a lock."""
    folder = locks_beside(database).folder
    for path in (*_files_of(database), str(folder), str(folder.parent)):
        if os.access(path, os.F_OK) and not os.access(path, os.R_OK | os.W_OK):
            raise StoreError(f"Tamago cannot write to {path}. Check its owner and permissions.")


def require_served(database: Path) -> None:
    """Raises StoreError unless a `serve` is at work on the database that is at this path now."""
    if identity(str(database)) is None:
        raise StoreError(f"There is no database at {database}. Start `tamago serve`.")
    require_writable(database)
    if not locks_beside(database).is_held(_WATCHING):
        raise StoreError(f"Nothing is serving {database}. Start `tamago serve`.")


def _files_of(database: Path) -> tuple[str, ...]:
    """The latest commits are in the write-ahead log, and `-shm` lets processes share that."""
    return str(database), f"{database.resolve()}-wal", f"{database.resolve()}-shm"
