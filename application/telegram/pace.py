"""Keeps the bot's messages within Telegram's rate limits."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial

from tamago.application.ports import Clock

Limit = tuple[int, float]
"""At most so many messages in so many seconds."""

PER_CHAT, PER_GROUP, OVERALL = (1, 1.0), (20, 60.0), (30, 1.0)

SPARE_IN_GROUP, SPARE_OVERALL = (12, 60.0), (15, 1.0)
"""Previews stop at these, which leaves room for replies."""


class Pace:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._chats: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=20))
        self._all: deque[float] = deque(maxlen=30)
        self._holds: dict[int, float] = {}
        self._line = asyncio.Lock()
        """Chats that only the overall limit holds back go in the order of their coming."""

    async def wait(self, chat: int) -> None:
        """Returns when a message may go, and counts it."""
        while True:
            await self._until(partial(self._own_delay, chat, PER_GROUP))
            async with self._line:
                await self._until(partial(self._delay, self._all, OVERALL))
                if self._own_delay(chat, PER_GROUP) <= 0:
                    self._chats[chat].append(self._now)
                    self._all.append(self._now)
                    return

    def has_spare(self, chat: int) -> bool:
        return (
            max(self._own_delay(chat, SPARE_IN_GROUP), self._delay(self._all, SPARE_OVERALL)) <= 0
        )

    def hold(self, chat: int, seconds: float) -> None:
        self._holds[chat] = self._now + seconds

    def holds(self, chat: int) -> bool:
        return self._holds.get(chat, 0) > self._now

    @property
    def _now(self) -> float:
        return self._clock.now().timestamp()

    async def _until(self, delay: Callable[[], float]) -> None:
        while (seconds := delay()) > 0:
            await self._clock.sleep(seconds)

    def _own_delay(self, chat: int, group: Limit) -> float:
        limits = (PER_CHAT, group) if chat < 0 else (PER_CHAT,)
        delays = (self._delay(self._chats[chat], limit) for limit in limits)
        return max(self._holds.get(chat, 0) - self._now, *delays)

    def _delay(self, times: deque[float], limit: Limit) -> float:
        (count, seconds), now = limit, self._now
        # A time in the future means that the clock was set back.
        return times[-count] + seconds - now if len(times) >= count and times[-count] <= now else 0
