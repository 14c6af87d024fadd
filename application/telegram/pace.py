"""Keeps the bot's messages within Telegram's rate limits."""

from collections import defaultdict, deque

from tamago.application.ports import Clock

PER_CHAT, PER_GROUP, OVERALL = (1, 1.0), (20, 60.0), (30, 1.0)
"""At most so many messages in so many seconds."""

SPARE_IN_GROUP, SPARE_OVERALL = (12, 60.0), (15, 1.0)
"""Previews stop at these, which leaves room for replies."""


class Pace:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._chats: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=20))
        self._all: deque[float] = deque(maxlen=30)
        self._holds: dict[int, float] = {}

    async def wait(self, chat: int) -> None:
        """Returns when a message may go, and counts it."""
        while (delay := self._delay(chat, PER_GROUP, OVERALL)) > 0:
            await self._clock.sleep(delay)
        self._chats[chat].append(self._now)
        self._all.append(self._now)

    def has_spare(self, chat: int) -> bool:
        return self._delay(chat, SPARE_IN_GROUP, SPARE_OVERALL) <= 0

    def hold(self, chat: int, seconds: float) -> None:
        self._holds[chat] = self._now + seconds

    def holds(self, chat: int) -> bool:
        return self._holds.get(chat, 0) > self._now

    @property
    def _now(self) -> float:
        return self._clock.now().timestamp()

    def _delay(self, chat: int, group: tuple[int, float], overall: tuple[int, float]) -> float:
        limits = [(self._chats[chat], PER_CHAT), (self._all, overall)]
        limits += [(self._chats[chat], group)] if chat < 0 else []
        now = self._now
        # A time in the future means that the clock was set back.
        free = [t[-n] + seconds for t, (n, seconds) in limits if len(t) >= n and t[-n] <= now]
        return max([self._holds.get(chat, 0), *free]) - now
