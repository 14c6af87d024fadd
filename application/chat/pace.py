"""Keeps a front's messages within its rate limits."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial

from tamago.application.chat.front import Front, Rate
from tamago.application.ports import Clock


class Pace:
    """Makes each message wait until its chat's limit and the front's overall limit allow it."""

    def __init__(self, clock: Clock, front: Front) -> None:
        self._clock, self._front, self._limits = clock, front, front.limits
        rates = (front.limits.chat_rate, front.limits.group_rate, front.limits.overall_rate)
        most = max((rate[0] for rate in rates if rate), default=0)
        self._chats: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=most))
        self._all: deque[float] = deque(maxlen=most)
        self._holds: dict[str, float] = {}
        self._queue = asyncio.Lock()
        """Chats that only the overall limit holds back go in the order of their coming."""

    async def wait(self, chat: str) -> None:
        """Returns when a message may go, and counts it."""
        while True:
            await self._until(partial(self._own_delay, chat))
            async with self._queue:
                await self._until(partial(self._delay, self._all, self._limits.overall_rate))
                if self._own_delay(chat) <= 0:
                    self._chats[chat].append(self._now)
                    self._all.append(self._now)
                    return

    def has_spare(self, chat: str) -> bool:
        """Whether a preview may go. Previews stop at half of each limit, to leave replies room."""
        overall = self._delay(self._all, self._limits.overall_rate, 0.5)
        return max(self._own_delay(chat, 0.5), overall) <= 0

    def hold(self, chat: str, seconds: float) -> None:
        self._holds[chat] = self._now + seconds

    def holds(self, chat: str) -> bool:
        return self._holds.get(chat, 0) > self._now

    @property
    def _now(self) -> float:
        return self._clock.now().timestamp()

    async def _until(self, delay: Callable[[], float]) -> None:
        while (seconds := delay()) > 0:
            await self._clock.sleep(seconds)

    def _own_delay(self, chat: str, share: float = 1) -> float:
        group = self._limits.group_rate if self._front.is_group(chat) else None
        delays = (self._delay(self._chats[chat], r, share) for r in (self._limits.chat_rate, group))
        return max(self._holds.get(chat, 0) - self._now, *delays)

    def _delay(self, times: deque[float], rate: Rate | None, share: float = 1) -> float:
        if rate is None or len(times) < (count := max(int(rate[0] * share), 1)):
            return 0
        # A time in the future means that the clock was set back.
        return times[-count] + rate[1] - self._now if times[-count] <= self._now else 0
