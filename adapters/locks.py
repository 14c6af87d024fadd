"""Ownership as OS file locks, which die with their process."""

import fcntl
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from tamago.domain.errors import StoreError


@dataclass(frozen=True)
class FileLock:
    path: str
    descriptor: int

    def release(self, *, for_good: bool = False) -> None:
        if for_good:
            Path(self.path).unlink(missing_ok=True)
        os.close(self.descriptor)


class FileLocks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def claim(self, name: str) -> FileLock | None:
        path = f"{self._folder}/{hashlib.blake2b(name.encode(), digest_size=16).hexdigest()}"
        try:
            descriptor = self._open(path)
        except OSError as error:
            raise StoreError(f"Cannot create a lock in {self._folder}: {error.strerror}.") from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return FileLock(path, descriptor)

    def _open(self, path: str) -> int:
        try:
            return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except FileNotFoundError:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
