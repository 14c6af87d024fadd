"""Edges in a private SQLite file beside the log, bounded in age and in size.

A body is stored as its difference from the last one of its series, which is its `base`.
Edges wait for the log's next commit and are written just before it. So a crash can lose only those
of steps that the log does not hold either.
"""

import logging
import sqlite3
import zlib
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import count
from pathlib import Path

from cachetools import LRUCache
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from tamago.adapters.store.file import used_bytes
from tamago.adapters.store.side_file import AMONG, SideFile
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
PATIENCE_MS, ERASING_PATIENCE_MS = 100, 10_000
"""How long a turn, and `forget`, wait for another process."""
# Losing an empty file with the power costs nothing, so making it waits for no disk.
_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA cache_size = -256;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS edges (
    id INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT NOT NULL, at INTEGER NOT NULL,
    replaced INTEGER NOT NULL, base INTEGER, data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS edges_by_stream ON edges (stream);
PRAGMA synchronous = NORMAL;
PRAGMA busy_timeout = {PATIENCE_MS};
"""
_INSERT = """
INSERT INTO edges (stream, at, replaced, base, data) SELECT ?1, ?2, ?3, ?4, ?5
WHERE ?4 IS NULL OR EXISTS (SELECT 1 FROM edges WHERE id = ?4)
"""
_BROKEN = (sqlite3.Error, OSError, StoreError, ValueError, zlib.error)

Body = tuple[str, ...]

logger = logging.getLogger(__name__)


@cache
def edge_type() -> TypeAdapter[Edge]:
    return TypeAdapter(Edge)


def fields_of(edge: Edge) -> dict[str, object]:
    """Gives an edge's fields without its body, and without those that are at their defaults."""
    return {"kind": edge.kind, **edge.model_dump(exclude={"body"}, exclude_defaults=True)}


class SqliteEdges:
    """The store of edges. A fault of its file costs only edges, and never a turn."""

    def __init__(self, path: Path, clock: Clock, days: float, most_bytes: int = MOST_BYTES) -> None:
        self.path = path
        self._clock, self._days, self._most_bytes = clock, days, most_bytes
        self._waiting = deque[tuple[str, Edge]]()
        self._latest: LRUCache[tuple[str, str], tuple[int, int, Body]] = LRUCache(SERIES_IN_MEMORY)
        """By channel and series: the last row's id, the length of its chain, and its body."""
        self._file = SideFile(path, _SCHEMA, patience=1, on_close=self._latest.clear)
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
            with self._file.lock:
                batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
                with self._file.opened() as connection:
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
        query = f"SELECT id, base, data FROM edges WHERE stream {AMONG} AND at >= ? ORDER BY id"
        self.write()
        try:
            with self._file.lock:
                if not self.path.exists():
                    return []
                connection, bodies = self._file.opened(), dict[int, Body]()
                rows = connection.execute(query, (to_json(streams).decode(), self._oldest))
                return [_edge(connection, bodies, *row) for row in rows.fetchall()]
        except _BROKEN as error:
            logger.warning("Cannot read %s, which may be deleted: %s", self.path, error)
            return []

    def prune(self) -> None:
        """Drops what is too old, and then the oldest until the rest is well within the size."""
        self._unchecked = 0
        self.write()
        with suppress(*_BROKEN), self._file.lock:
            if not self.path.exists():
                return
            connection = self._file.opened()
            first = connection.execute("SELECT at FROM edges ORDER BY id LIMIT 1").fetchone()
            if first and first[0] < self._oldest:
                _erase(connection, "at < ?", self._oldest)
            while used_bytes(connection) > self._most_bytes:
                (rows,) = connection.execute("SELECT count(*) FROM edges").fetchone()
                oldest = "id IN (SELECT id FROM edges ORDER BY id LIMIT ?)"
                if not _erase(connection, oldest, rows // 8 + 1):
                    return

    def forget(self, erased: Collection[str], in_log: Callable[[str], bool]) -> None:
        """Erases the edges of these streams and of any that the log lacks, and leaves no copy.

        Every file that a tool replaced goes too, since an erased run may have written it.
        """
        with self._file.lock, closing(self._file):
            self.write()
            if not self.path.exists():
                return
            try:
                connection = self._file.opened()
                connection.execute(f"PRAGMA busy_timeout = {ERASING_PATIENCE_MS}")
                kept = connection.execute("SELECT DISTINCT stream FROM edges").fetchall()
                gone = [stream for (stream,) in kept if stream in erased or not in_log(stream)]
                _erase(connection, f"replaced OR stream {AMONG}", to_json(gone).decode())
                connection.execute("VACUUM")
                busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            except sqlite3.OperationalError as error:
                raise StoreError(f"Cannot erase from {self.path}: {error}.") from None
            except (sqlite3.DatabaseError, ValueError, zlib.error):
                # What is in a damaged file cannot be told, so all of it goes.
                self._file.delete()
                return
            if busy:
                raise StoreError(
                    f"Another program is reading {self.path}. Close it, and try again."
                )

    def close(self) -> None:
        self.write()
        self._file.close()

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


def _erase(connection: sqlite3.Connection, condition: str, argument: object) -> int:
    """Deletes and counts rows, once those that are based on them have been made whole."""
    chosen = f"(SELECT id FROM edges WHERE {condition})"
    orphans = f"SELECT id, base, data FROM edges WHERE base IN {chosen} AND id NOT IN {chosen}"
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for row in connection.execute(orphans, (argument, argument)).fetchall():
            whole = _packed(_edge(connection, {}, *row), ())
            mend = "UPDATE edges SET base = NULL, data = ? WHERE id = ?"
            connection.execute(mend, (whole, row[0]))
        return connection.execute(f"DELETE FROM edges WHERE {condition}", (argument,)).rowcount


def _packed(edge: Edge, earlier: Body) -> bytes:
    """Gives a row's data. A piece that has only moved is stored as its index in `earlier`."""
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
