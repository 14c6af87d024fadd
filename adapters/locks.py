"""Ownership as OS file locks, which die with their process."""

import fcntl
import hashlib
import os
import threading
import time
from pathlib import Path

from tamago.domain.errors import StoreError

LOOKS_AWAITED = 1000
"""How often a claim is tried, a millisecond apart, while others only look at the lock."""


def identity(file: Path | str | int) -> tuple[int, int] | None:
    """Tells which file a path or a descriptor stands for now, or None if there is none."""
    try:
        status = os.stat(file)  # noqa: PTH116 (it runs before every commit, and Path is slower)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _locks(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(file: Path) -> bool:
    """Tells whether any process holds the lock on a file, and creates nothing."""
    try:
        with file.open("rb") as opened:
            return not _locks(opened.fileno(), fcntl.LOCK_SH)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False


class FileLock:
    def __init__(self, locks: "FileLocks", path: str, descriptor: int) -> None:
        self.path, self.descriptor, self.file = path, descriptor, identity(descriptor)
        self._locks = locks

    @property
    def in_place(self) -> bool:
        """Whether other processes can see the lock. They cannot once its file is deleted."""
        return identity(self.path) == self.file

    def release(self, *, for_good: bool = False) -> None:
        self._locks.release(self, for_good=for_good)

    def tally(self) -> int:
        return os.fstat(self.descriptor).st_size

    def note(self, tally: int) -> None:
        # As the file's length, which needs no room on a full disk.
        os.ftruncate(self.descriptor, tally)


class FileLocks:
    """Named locks, each a file in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._held: dict[str, FileLock] = {}
        self._mutex = threading.Lock()

    def claim(self, name: str) -> FileLock | None:
        path = self._path(name)
        with self._mutex:
            if path in self._held or (descriptor := self._take(path)) is None:
                return None
            lock = self._held[path] = FileLock(self, path, descriptor)
            return lock

    def release(self, lock: FileLock, *, for_good: bool) -> None:
        with self._mutex:
            del self._held[lock.path]
            try:
                if for_good and lock.in_place:
                    Path(lock.path).unlink()
            except OSError:
                pass  # An empty file that stays behind does no harm.
            finally:
                os.close(lock.descriptor)

    def renew(self) -> None:
        """Takes again each held lock whose file has gone. Raises StoreError if another has it."""
        with self._mutex:
            for lock in self._held.values():
                if lock.in_place:
                    continue
                if (descriptor := self._take(lock.path)) is None:
                    raise StoreError(
                        f"A lock in {self.folder} was deleted, and another Tamago has taken over "
                        "this one's work."
                    )
                os.close(lock.descriptor)
                lock.descriptor, lock.file = descriptor, identity(descriptor)

    def is_held(self, name: str) -> bool:
        return is_locked(Path(self._path(name)))

    def _path(self, name: str) -> str:
        return f"{self.folder}/{hashlib.blake2b(name.encode(), digest_size=16).hexdigest()}"

    def _take(self, path: str) -> int | None:
        try:
            descriptor = self._open(path)
        except OSError as error:
            raise StoreError(f"Cannot create a lock in {self.folder}: {error.strerror}.") from None
        for _ in range(LOOKS_AWAITED):
            if _locks(descriptor, fcntl.LOCK_EX):
                return descriptor
            # Whoever only shares the lock is in `is_locked`, and is no owner.
            if not _locks(descriptor, fcntl.LOCK_SH):
                break
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            time.sleep(0.001)
        os.close(descriptor)
        return None

    def _open(self, path: str) -> int:
        try:
            return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except FileNotFoundError:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def locks_beside(database: Path) -> FileLocks:
    """Gives the locks beside the real file, so that every path to it leads to the same ones."""
    return FileLocks(database.resolve().with_name("locks"))
