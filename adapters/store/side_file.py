"""The SQLite files beside the log: edges, snapshots and vectors."""

import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tamago.adapters.locks import identity
from tamago.adapters.store.file import connect, create_private
from tamago.domain.errors import Failed

AMONG = "IN (SELECT value FROM json_each(?))"
"""Tests a column against a JSON list of any length."""


class SideFile:
    """A private file that is made when it is first used, and that may be deleted at any time.

    Deleted rows are overwritten, so that `forget` leaves no copy. It waits `patience` seconds for
    another process. `on_close` is to drop whatever its user has cached of the file.
    """

    def __init__(
        self, path: Path, schema: str, patience: float, on_close: Callable[[], None] = lambda: None
    ) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._schema, self._patience, self._on_close = schema, patience, on_close
        self._connection: sqlite3.Connection | None = None
        self._identity: object = None

    def opened(self) -> sqlite3.Connection:
        """Gives a connection to the file that is at the path now. The caller holds `lock`."""
        if self._connection is None or identity(self.path) != self._identity:
            self.close()
            create_private(self.path)
            self._connection = connect(self.path, self._patience)
            self._connection.executescript(
                f"PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; {self._schema}"
            )
            self._identity = identity(self.path)
        return self._connection

    @contextmanager
    def transaction(self, advice: str) -> Iterator[sqlite3.Connection]:
        """Gives a write transaction. Raises Failed with the `advice` if the file is of no use."""
        with self.lock:
            try:
                self.path.parent.mkdir(mode=0o700, exist_ok=True)
                with self.opened() as connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
            except BaseException as error:
                self.close()
                if isinstance(error, sqlite3.Error | OSError | zlib.error):
                    raise Failed(f"{self.path} cannot be used: {error}. {advice}") from None
                raise

    def close(self) -> None:
        with self.lock:
            if self._connection:
                self._connection.close()
            self._connection = self._identity = None
            self._on_close()

    def delete(self) -> None:
        """Removes the file with its journals. That is how to erase from one that is damaged."""
        self.close()
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
