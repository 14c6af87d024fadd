"""Lets one run at a time hold a channel, in order of arrival, across processes."""

import asyncio
from collections import deque

from tamago.application.ports import Lock, Locks

POLL_SECONDS = 0.02


class Channels:
    def __init__(self, locks: Locks) -> None:
        self.locks = locks
        self.queues: dict[str, deque[Seat]] = {}


class Seat:
    """A run's place in its channel's queue."""

    def __init__(self, channels: Channels, channel: str) -> None:
        self._channels = channels
        self._channel = channel
        self._first = asyncio.Event()
        self._lock: Lock | None = None

    def join(self) -> None:
        queue = self._channels.queues.setdefault(self._channel, deque())
        if self not in queue:
            queue.append(self)
        queue[0]._first.set()

    def take(self) -> bool:
        """Holds the channel, if that needs no waiting."""
        if self._lock is None and self._first.is_set():
            self._lock = self._channels.locks.claim(f"channel {self._channel}")
        return self._lock is not None

    async def wait(self) -> None:
        self.join()
        while await self._first.wait() and not self.take():
            await asyncio.sleep(POLL_SECONDS)

    def leave(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None
        self._first.clear()
        queue = self._channels.queues.get(self._channel, deque())
        if self in queue:
            queue.remove(self)
        if queue:
            queue[0]._first.set()
        else:
            self._channels.queues.pop(self._channel, None)
