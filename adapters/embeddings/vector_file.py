"""Vectors in a private SQLite file beside the log. It holds no text, and can be deleted."""

import heapq
import json
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tamago.adapters.embeddings.quantising import cosine, from_bytes, signs, to_bytes, unit
from tamago.adapters.store.file import used_bytes
from tamago.adapters.store.side_file import AMONG, SideFile
from tamago.application.memory.embeddings import LastEmbedded, Opening, Records, Vector
from tamago.domain.errors import Failed
from tamago.domain.memory.blending import FEEDBACK, nearness

MOST_BYTES = 512 << 20
CANDIDATES = 200
"""The inputs, and the outputs, that are compared in full after a first look at the signs."""

_IF_DAMAGED = "It is safe to delete."
# A key is twice a record's position, and one more for its output.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS state (model TEXT, dimensions INTEGER, generation INTEGER);
CREATE TABLE IF NOT EXISTS passages (key INTEGER PRIMARY KEY, channel TEXT, signs BLOB);
CREATE TABLE IF NOT EXISTS vectors (key INTEGER PRIMARY KEY, record TEXT, size INTEGER, data BLOB);
"""


@dataclass
class _Signs:
    """The signs of one side of one channel's records, kept in memory from the first search on."""

    keys: "array[int]" = field(default_factory=lambda: array("q"))
    bits: list[int] = field(default_factory=list)


class VectorFile:
    """Holds one `model`'s vectors. Past `most_bytes` the oldest go."""

    def __init__(self, path: Path, model: str, most_bytes: int = MOST_BYTES) -> None:
        self.path, self._model, self._most_bytes = path, model, most_bytes
        self._file = SideFile(path, _SCHEMA, patience=10)
        self._signs = defaultdict[tuple[str, int], _Signs](_Signs)
        self._loaded = 0, 0
        """The generation of the signs in memory, and their last key."""

    def progress(self) -> LastEmbedded:
        with self._opened() as file:
            if (state := self._state(file)) is None:
                state = self._start_again(file, 0)
            last = file.execute("SELECT key / 2, record FROM vectors ORDER BY key DESC LIMIT 1")
            return LastEmbedded(state[1], *(last.fetchone() or (0, "")))

    def add(self, generation: int, passages: Sequence[Opening], vectors: Sequence[Vector]) -> None:
        with self._opened() as file:
            state, dimensions = self._state(file), len(vectors[0])
            if not state or state[1] != generation:
                return
            if state[0] not in (0, dimensions):
                self._start_again(file, dimensions)  # Another model answers to the same name.
                return
            file.execute("UPDATE state SET dimensions = ?", (dimensions,))
            for each, vector in zip(passages, vectors, strict=True):
                key, bits = 2 * each.position + each.side, signs(vector)
                first_look = key, each.channel, bits.to_bytes(-(-bits.bit_length() // 8))
                file.execute("REPLACE INTO passages VALUES (?, ?, ?)", first_look)
                whole = key, each.record, each.size, to_bytes(vector)
                file.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?)", whole)
            if used_bytes(file) > self._most_bytes:
                oldest = "SELECT key FROM passages LIMIT (SELECT count(*) / 10 + 1 FROM passages)"
                _erase(file, [key for (key,) in file.execute(oldest)])

    def keep_only(self, records: set[tuple[int, str]]) -> None:
        with self._opened() as file:
            held = file.execute("SELECT key, record FROM vectors").fetchall()
            _erase(file, [key for key, record in held if (key // 2, record) not in records])

    def forget(self, forgotten: Collection[str], records: Records) -> None:
        """Keeps the vectors of the records that are left. A file that fails is deleted whole."""
        if self.path.exists():
            try:
                self.keep_only({(at, id_) for at, id_ in records.ids() if id_ not in forgotten})
            except Failed:
                self._file.delete()

    def near(self, query: Vector, scope: Set[str], examples: Sequence[int]) -> dict[int, float]:
        with self._opened() as file:
            if not (state := self._state(file)) or not state[0]:
                return {}
            if state[0] != len(query):
                self._start_again(file, len(query))
                return {}
            self._load_signs(file, state[1])
            query = unit(query)
            found = _vectors(file, [2 * position for position in examples])
            for _, _, data in found:
                example = zip(query, unit(from_bytes(data)), strict=True)
                query = [own + FEEDBACK * other / len(found) for own, other in example]
            rows = _vectors(file, [*self._likeliest(signs(query), scope)])
        scores: dict[int, float] = {}
        for key, size, data in rows:
            score = nearness(cosine(query, data), size)
            scores[key // 2] = max(score, scores.get(key // 2, score))
        return scores

    def _likeliest(self, asked: int, scope: Set[str]) -> Iterator[int]:
        for side in (0, 1):
            keys, bits = array("q"), []
            for (channel, of_side), held in self._signs.items():
                if of_side == side and channel in scope:
                    keys += held.keys
                    bits += held.bits
            distances = [(asked ^ each).bit_count() for each in bits]
            newest_first = reversed(range(len(keys)))
            nearest = heapq.nsmallest(CANDIDATES, newest_first, key=distances.__getitem__)
            yield from (keys[index] for index in nearest)

    def _load_signs(self, file: sqlite3.Connection, generation: int) -> None:
        if self._loaded[0] != generation:
            self._signs.clear()
            self._loaded = generation, 0
        key = self._loaded[1]
        for key, channel, bits in file.execute(
            "SELECT key, channel, signs FROM passages WHERE key > ?", self._loaded[1:]
        ):
            held = self._signs[channel, key % 2]
            held.keys.append(key)
            held.bits.append(int.from_bytes(bits))
        self._loaded = generation, key

    def _state(self, file: sqlite3.Connection) -> tuple[int, int] | None:
        """Gives the dimensions and the generation, if the file is this model's."""
        query = "SELECT dimensions, generation FROM state WHERE model = ?"
        state: tuple[int, int] | None = file.execute(query, (self._model,)).fetchone()
        return state

    def _start_again(self, file: sqlite3.Connection, dimensions: int) -> tuple[int, int]:
        for table in ("state", "passages", "vectors"):
            file.execute(f"DELETE FROM {table}")
        start = "INSERT INTO state VALUES (?, ?, random()) RETURNING dimensions, generation"
        state: tuple[int, int] = file.execute(start, (self._model, dimensions)).fetchone()
        return state

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Gives a transaction. The file is seldom used, and so is not kept open."""
        with closing(self._file), self._file.transaction(_IF_DAMAGED) as file:
            yield file


def _vectors(file: sqlite3.Connection, keys: Sequence[int]) -> list[tuple[int, int, bytes]]:
    query = f"SELECT key, size, data FROM vectors WHERE key {AMONG}"
    return file.execute(query, (json.dumps(keys),)).fetchall()


def _erase(file: sqlite3.Connection, keys: Iterable[int]) -> None:
    listed = json.dumps(list(keys))
    for table in ("passages", "vectors"):
        file.execute(f"DELETE FROM {table} WHERE key {AMONG}", (listed,))
    file.execute("UPDATE state SET generation = random()")
