"""Edges in a private SQLite file beside the log, bounded in age and in size.

A body is stored as its difference from the last one of its series, which is its `base`.
Edges wait for the log's next commit and are written just before it. So a crash can lose only those
of steps that the log does not hold either.
"""

import logging
import os
import sqlite3
import threading
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from tamago.adapters.store.file import connect, create_private, used_bytes
from tamago.application.ports import Clock
from tamago.domain.engine.events import milliseconds
from tamago.domain.errors import StoreError
from tamago.domain.history.edges import Edge, FileRead, Splice

MOST_BYTES = 256 << 20
DAY = 86_400_000

LONGEST_CHAIN = 500
"""After so many differences a body is stored whole again, so that reading one stays quick."""

WORTH_PACKING = 8192
SERIES_IN_MEMORY = 16
PATIENCE, ERASING_PATIENCE = 0.1, 10
"""The seconds that a turn, and `forget`, wait for another process."""

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS edges (
    id INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT NOT NULL, at INTEGER NOT NULL,
    replaced INTEGER NOT NULL, base INTEGER, data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS edges_by_stream ON edges (stream);
"""
_INSERT = """
INSERT INTO edges (stream, at, replaced, base, data) SELECT ?1, ?2, ?3, ?4, ?5
WHERE ?4 IS NULL OR EXISTS (SELECT 1 FROM edges WHERE id = ?4)
"""
_AMONG = "(SELECT value FROM json_each(?))"
_BROKEN = (sqlite3.Error, OSError, StoreError, ValueError, zlib.error)

Body = tuple[str, ...]

logger = logging.getLogger(__name__)


@cache
def edge_type() -> TypeAdapter[Edge]:
    return TypeAdapter(Edge)


def fields_of(edge: Edge) -> dict[str, object]:
    """An edge without its body, and without the fields that are at their defaults."""
    return {"kind": edge.kind, **edge.model_dump(exclude={"body"}, exclude_defaults=True)}


class SqliteEdges:
    """The file is made when the first edge is written."""

    def __init__(self, path: Path, clock: Clock, days: float, most_bytes: int = MOST_BYTES) -> None:
        self.path = path
        self._clock, self._days, self._most_bytes = clock, days, most_bytes
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._waiting = deque[tuple[str, Edge]]()
        self._latest: dict[tuple[str, str], tuple[int, int, Body]] = {}
        """By channel and series: the last row's id, the length of its chain, and its body."""
        self._unchecked = most_bytes
        """The bytes added since the bounds were last enforced."""
        self._warned = False

    def add(self, channel: str, edges: Sequence[Edge]) -> None:
        self._waiting += ((channel, edge) for edge in edges)

    def write(self) -> None:
        """Commits the edges that wait."""
        if not self._waiting:
            return
        try:
            with self._lock:
                batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
                with self._opened() as connection:
                    if len(batch) > 1:
                        connection.execute("BEGIN IMMEDIATE")
                    for channel, edge in batch:
                        self._insert(connection, channel, edge)
            if self._unchecked > self._most_bytes // 32:
                self.prune()
        except _BROKEN as error:
            self._latest.clear()
            level, self._warned = logging.DEBUG if self._warned else logging.WARNING, True
            logger.log(level, "Some edges were not kept in %s: %s", self.path, error)

    def of(self, streams: Collection[str]) -> list[Edge]:
        query = f"SELECT id, base, data FROM edges WHERE stream IN {_AMONG} AND at >= ? ORDER BY id"
        self.write()
        try:
            with self._lock:
                if not self.path.exists():
                    return []
                connection, bodies = self._opened(), dict[int, Body]()
                rows = connection.execute(query, (to_json(streams).decode(), self._oldest))
                return [_edge(connection, bodies, *row) for row in rows.fetchall()]
        except _BROKEN as error:
            logger.warning("Cannot read %s, which may be deleted: %s", self.path, error)
            return []

    def prune(self) -> None:
        """Drops what is too old, and then the oldest until the rest is well within the size."""
        self._unchecked = 0
        self.write()
        with suppress(*_BROKEN), self._lock:
            if not self.path.exists():
                return
            ask = self._opened().execute
            first = ask("SELECT at FROM edges ORDER BY id LIMIT 1").fetchone()
            if first and first[0] < self._oldest:
                self._erase("at < ?", self._oldest, PATIENCE)
            while used_bytes(self._opened()) > self._most_bytes:
                (rows,) = ask("SELECT count(*) FROM edges").fetchone()
                oldest = "id IN (SELECT id FROM edges ORDER BY id LIMIT ?)"
                if not self._erase(oldest, rows // 8 + 1, PATIENCE):
                    return

    def forget(self, erased: Collection[str], in_log: Callable[[str], bool]) -> None:
        """Erases the edges of these streams and of any that the log lacks, and leaves no copy.

        Every file that a tool replaced goes too, since an erased run may have written it.
        """
        with self._lock:
            self.write()
            if not self.path.exists():
                return
            try:
                kept = self._opened().execute("SELECT DISTINCT stream FROM edges").fetchall()
                gone = [stream for (stream,) in kept if stream in erased or not in_log(stream)]
                chosen = f"replaced OR stream IN {_AMONG}"
                self._erase(chosen, to_json(gone).decode(), ERASING_PATIENCE)
                with closing(connect(self.path, ERASING_PATIENCE)) as patient:
                    patient.execute("VACUUM")
                    busy, *_ = patient.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            except sqlite3.OperationalError as error:
                raise StoreError(f"Cannot erase from {self.path}: {error}.") from None
            except (sqlite3.DatabaseError, ValueError, zlib.error):
                # What is in a damaged file cannot be told, so all of it goes.
                self._disconnect()
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                return
            if busy:
                raise StoreError(
                    f"Another program is reading {self.path}. Close it, and try again."
                )

    def close(self) -> None:
        self.write()
        self._disconnect()

    def _disconnect(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None
            self._latest.clear()

    @property
    def _oldest(self) -> int:
        return milliseconds(self._clock.now()) - int(self._days * DAY)

    def _insert(self, connection: sqlite3.Connection, channel: str, edge: Edge) -> None:
        base, length, earlier = self._latest.pop((channel, edge.series), (None, 0, ()))
        if length >= LONGEST_CHAIN:
            base, length, earlier = None, 0, ()
        data = _packed(edge, earlier)
        replaced = isinstance(edge, FileRead) and bool(edge.replaced and edge.body)
        added = connection.execute(_INSERT, (edge.stream, edge.at, replaced, base, data))
        if not added.rowcount:
            # The base has been erased, so the body is stored whole.
            self._insert(connection, channel, edge)
            return
        self._unchecked += len(data)
        if (id_ := added.lastrowid) and edge.series:
            self._latest[channel, edge.series] = id_, length + 1, edge.body
            if len(self._latest) > SERIES_IN_MEMORY:
                del self._latest[next(iter(self._latest))]

    def _erase(self, condition: str, argument: object, patience: float) -> int:
        """Deletes rows, once those that are based on them have been made whole."""
        chosen = f"(SELECT id FROM edges WHERE {condition})"
        orphans = f"SELECT id, base, data FROM edges WHERE base IN {chosen} AND id NOT IN {chosen}"
        with self._writing(patience) as connection:
            for row in connection.execute(orphans, (argument, argument)).fetchall():
                edge = _edge(connection, {}, *row)
                whole = _packed(edge, ())
                mend = "UPDATE edges SET base = NULL, data = ? WHERE id = ?"
                connection.execute(mend, (whole, row[0]))
            return connection.execute(f"DELETE FROM edges WHERE {condition}", (argument,)).rowcount

    @contextmanager
    def _writing(self, patience: float) -> Iterator[sqlite3.Connection]:
        with self._lock, self._opened() as connection:
            connection.execute(f"PRAGMA busy_timeout = {round(patience * 1000)}")
            try:
                connection.execute("BEGIN IMMEDIATE")
            finally:
                connection.execute(f"PRAGMA busy_timeout = {round(PATIENCE * 1000)}")
            yield connection

    def _opened(self) -> sqlite3.Connection:
        if self._connection and not os.access(self.path, os.F_OK):
            self._disconnect()
        if self._connection is None:
            create_private(self.path)
            connection = connect(self.path, 1)
            try:
                # Losing the latest edges with the power costs nothing, so no commit waits for it.
                connection.executescript(
                    "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA cache_size = -256;"
                    f"{_SCHEMA} PRAGMA synchronous = NORMAL;"
                    f"PRAGMA busy_timeout = {round(PATIENCE * 1000)}"
                )
            except sqlite3.Error:
                connection.close()
                raise
            self._connection = connection
        return self._connection


def _packed(edge: Edge, earlier: Body) -> bytes:
    """A piece that has only moved, as most do between a request's cache marks, is its old index."""
    head, middle, tail = Splice.between(earlier, edge.body)
    moved = dict(zip(earlier[head : len(earlier) - tail], count(head)))
    data = to_json([fields_of(edge), (head, [moved.get(each, each) for each in middle], tail)])
    return zlib.compress(data, 1) if len(data) > WORTH_PACKING else data


def _unpacked(data: bytes, earlier: Body) -> tuple[dict[str, object], Body]:
    fields, (head, middle, tail) = from_json(data if data[:1] == b"[" else zlib.decompress(data))
    try:
        pieces = tuple(earlier[each] if isinstance(each, int) else each for each in middle)
    except IndexError:
        raise ValueError("an edge repeats a piece that its base lacks") from None
    return fields, Splice(head, pieces, tail).onto(earlier)


def _edge(
    connection: sqlite3.Connection, bodies: dict[int, Body], id_: int, base: int | None, data: bytes
) -> Edge:
    """Reads a row. `bodies` holds those that are known already, and takes this one's."""
    chain = [data]
    while base is not None and base not in bodies:
        row = connection.execute("SELECT base, data FROM edges WHERE id = ?", (base,)).fetchone()
        if row is None:
            raise ValueError("an edge has lost its base")
        base = row[0]
        chain.append(row[1])
    body = () if base is None else bodies[base]
    for each in reversed(chain):
        fields, body = _unpacked(each, body)
    bodies[id_] = body
    return edge_type().validate_python(fields).but(body=body)
