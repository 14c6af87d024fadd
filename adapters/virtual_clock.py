"""A clock under which sleeping takes no real time, and sleepers wake in the order they are due."""

import asyncio
import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from math import ceil

from tamago.adapters.clock import SystemClock
from tamago.application.context_variables import holding

QUIET_TURNS = 14
"""The turns of the event loop without a sign of life after which all tasks count as waiting."""


@dataclass(eq=False)
class _Work:
    """Something that may be waiting for a thread, a process or the network."""

    rests: int = 0


_work: ContextVar[_Work | None] = ContextVar("work", default=None)


class VirtualClock(SystemClock):
    """Stands still until `run_until` moves it, and never moves while real work is under way.

    Real work is whatever runs inside `working`. Once all of it has been silent for `patience` real
    seconds it is taken to be waiting for something else, such as a test's next line.
    """

    def __init__(self, now: datetime, patience: float | None = None) -> None:
        super().__init__()
        self.time = now
        self._patience = patience
        self._sleepers: list[tuple[datetime, int, asyncio.Future[None]]] = []
        self._order = count()
        self._works: set[_Work] = set()
        self._changed = asyncio.Event()
        self._signs_of_life = 0
        self._limit = now
        self._ids: list[str] = []

    def now(self) -> datetime:
        self._signs_of_life += 1
        return self.time

    def new_id(self) -> str:
        return self._ids.pop(0) if self._ids else super().new_id()

    @contextmanager
    def giving_ids(self, ids: list[str]) -> Iterator[None]:
        """Has the next ids be these, as they were in a record."""
        self._ids = ids
        try:
            yield
        finally:
            self._ids = []

    async def sleep(self, seconds: float) -> None:
        await self.sleep_until(self.time + timedelta(milliseconds=ceil(round(seconds * 1000, 3))))

    async def sleep_until(self, moment: datetime) -> None:
        if moment <= self.time:
            await asyncio.sleep(0)
            return
        woken = asyncio.get_running_loop().create_future()
        heapq.heappush(self._sleepers, (moment, next(self._order), woken))
        with self.resting():
            await woken

    def skip_to(self, moment: datetime) -> bool:
        """Moves on without the cost of a sleep, if `run_until` would meet nothing on the way."""
        if moment < min(self._limit, self.next_due or self._limit):
            self.time = max(self.time, moment)
        return self.time >= moment

    @property
    def next_due(self) -> datetime | None:
        while self._sleepers and self._sleepers[0][2].done():
            heapq.heappop(self._sleepers)
        return self._sleepers[0][0] if self._sleepers else None

    async def run_until(self, moment: datetime) -> None:
        """Moves to a moment. Each sleeper on the way wakes at its time and runs until it waits."""
        await self.settle(moment)
        while await self.wake_next(moment):
            pass
        self.time = max(self.time, moment)

    async def wake_next(self, limit: datetime) -> bool:
        """Wakes those that are due first and lets them settle. False if none is due by `limit`."""
        if (due := self.next_due) is None or due > limit:
            return False
        self.time = max(self.time, due)
        while (due := self.next_due) and due <= self.time:
            heapq.heappop(self._sleepers)[2].set_result(None)
        await self.settle(limit)
        return True

    async def settle(self, limit: datetime | None = None) -> None:
        """Returns once every task waits for this clock or for news. `limit` is for `skip_to`."""
        self._limit, quiet = limit or self.time, 0
        while quiet < QUIET_TURNS:
            signs = self._signs_of_life
            await asyncio.sleep(0)
            quiet = quiet + 1 if signs == self._signs_of_life else 0
            if quiet == QUIET_TURNS and any(not work.rests for work in self._works):
                await self._await_work()
                quiet = 0
        self._limit = self.time

    @contextmanager
    def working(self) -> Iterator[None]:
        """Holds the clock still, except while the code inside sleeps on it or is `resting`."""
        work = _Work()
        with holding(_work, work):
            self._works.add(work)
            self._stir()
            try:
                yield
            finally:
                self._works.discard(work)
                self._stir()

    @contextmanager
    def resting(self) -> Iterator[None]:
        """Lets the clock move while a piece of work waits for a person, or for other work."""
        work = _work.get() or _Work()
        work.rests += 1
        self._stir()
        try:
            yield
        finally:
            work.rests -= 1
            self._stir()

    def _stir(self) -> None:
        self._signs_of_life += 1
        self._changed.set()

    async def _await_work(self) -> None:
        self._changed.clear()
        try:
            async with asyncio.timeout(self._patience):
                await self._changed.wait()
        except TimeoutError:
            self._works = {work for work in self._works if work.rests}
