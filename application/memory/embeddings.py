"""Search by meaning: embeds records in the background, and a query when it is asked."""

import asyncio
import logging
from collections.abc import Sequence, Set
from functools import partial
from typing import NamedTuple, Protocol

from tamago.application.engine.store import Store
from tamago.application.memory.access import Similar
from tamago.application.ports import Locks
from tamago.application.upkeep.checks import Finding
from tamago.domain.errors import Failed, TamagoError

Vector = Sequence[float]

BATCH = 16
"""Records in one request to the model."""
OPENING = (1000, 600)
"""The characters that are embedded of an input and of an output."""

CATCH_UP_SECONDS = 2
"""How long a search waits for the vectors of the latest records."""
POLL_SECONDS, REST_SECONDS = 5, 60
"""How often `serve` looks for new records, and how long a model that failed is left alone."""

logger = logging.getLogger(__name__)


class Opening(NamedTuple):
    """The opening of a record's input (side 0) or output (side 1). `size` is that of the whole."""

    position: int
    side: int
    record: str
    channel: str
    size: int
    text: str


class Embedder(Protocol):
    patience: int
    """The seconds that a search waits for its query's vector."""

    async def embed(self, texts: Sequence[str]) -> Sequence[Vector]:
        """Gives a vector for each text. Raises Failed."""


class Records(Protocol):
    """The memory records, by their positions in the log. Its methods block."""

    def passages(self, after: int, most: int) -> list[Opening]:
        """Gives those of the next `most` records that have any."""

    def ids(self, first: int = 0) -> set[tuple[int, str]]:
        """Gives the position and id of every record from that position on."""


class LastEmbedded(NamedTuple):
    """The last record that has vectors. The `generation` changes whenever any are erased."""

    generation: int
    position: int
    record: str


class Vectors(Protocol):
    """The stored vectors of one model. Its methods block, and raise Failed."""

    def progress(self) -> LastEmbedded: ...

    def add(self, generation: int, passages: Sequence[Opening], vectors: Sequence[Vector]) -> None:
        """Adds nothing if the generation has passed, since the texts may have been forgotten."""

    def keep_only(self, records: set[tuple[int, str]]) -> None: ...

    def near(self, query: Vector, scope: Set[str], examples: Sequence[int]) -> dict[int, float]:
        """Scores the nearest records, by position. The query is first moved toward `examples`."""


class Embeddings:
    """Keeps the vectors up to date. When the model or the file fails, search goes on by words."""

    def __init__(
        self, store: Store, locks: Locks, records: Records, model: Embedder, vectors: Vectors
    ) -> None:
        self._store, self._locks, self._records = store, locks, records
        self._model, self._vectors = model, vectors
        self._building: asyncio.Task[None] | None = None
        self._problem, self._rests_until = "", 0.0

    async def similar(self, query: str) -> tuple[Similar | None, str]:
        """Gives what scores records by a query's meaning, and a notice of what it lacks."""
        if not self._resting():
            building = self._build_in_background()
            try:
                async with asyncio.timeout(self._model.patience):
                    [vector] = await self._model.embed([query[: OPENING[0]]])
                await asyncio.to_thread(self._vectors.progress)
            except TimeoutError:
                self._failed(f"The embedding model gave no answer in {self._model.patience} s.")
            except TamagoError as error:
                self._failed(str(error))
            else:
                await asyncio.wait([building], timeout=CATCH_UP_SECONDS)
                whole = building.done() and not self._resting()
                lack = f"The latest records have no embeddings yet. {self._problem}".strip()
                return partial(self._near, vector), "" if whole else lack
        return None, f"This search went by words only. {self._problem}"

    async def build(self) -> int:
        """Embeds the records that have no vectors yet, and says how many. Raises Failed."""
        if not (lock := self._locks.claim("embeddings")):
            return 0  # Another process is at it.
        try:
            count = 0
            while more := await self._build_batch():
                count += more
            return count
        finally:
            lock.release()

    async def check(self, name: str) -> list[Finding]:
        """Tells `doctor` whether the model of this name answers."""
        try:
            [vector] = await self._model.embed(["Tamago"])
        except Failed as error:
            return [Finding("Embeddings", "warning", f"Search goes by words only. {error}")]
        return [Finding("Embeddings", "ok", f"{name} gives {len(vector)} numbers a text.")]

    async def keep_building(self) -> None:
        """Runs for as long as `serve` does."""
        while True:
            if not self._resting():
                await asyncio.wait([self._build_in_background()])
            await asyncio.sleep(POLL_SECONDS)

    async def close(self) -> None:
        if self._building:
            self._building.cancel()
            await asyncio.wait([self._building])

    async def _build_batch(self) -> int:
        records, do = self._records, self._store.do
        generation, last, id_ = await asyncio.to_thread(self._vectors.progress)
        if last and (last, id_) not in await do(lambda: records.ids(last)):
            # The log was restored or replaced, and its positions now hold other records.
            await asyncio.to_thread(self._vectors.keep_only, await do(records.ids))
            return await self._build_batch()
        if passages := await do(lambda: records.passages(last, BATCH)):
            vectors = await self._model.embed([each.text for each in passages])
            await asyncio.to_thread(self._vectors.add, generation, passages, vectors)
        return len({each.position for each in passages})

    def _build_in_background(self) -> asyncio.Task[None]:
        async def build() -> None:
            try:
                await self.build()
                self._problem = self._problem if self._resting() else ""
            except TamagoError as error:
                self._failed(str(error))

        if not self._building or self._building.done():
            self._building = asyncio.create_task(build())
        return self._building

    def _near(self, query: Vector, scope: Set[str], examples: Sequence[int]) -> dict[int, float]:
        try:
            return self._vectors.near(query, scope, examples)
        except Failed as error:
            self._failed(str(error))
            return {}

    def _resting(self) -> bool:
        return self._store.clock.now().timestamp() < self._rests_until

    def _failed(self, problem: str) -> None:
        if problem != self._problem:
            logger.warning("Embeddings are paused. %s", problem)
        self._problem = problem
        self._rests_until = self._store.clock.now().timestamp() + REST_SECONDS
