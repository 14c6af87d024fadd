"""Lets one run at a time hold a channel, in order of arrival, across processes."""

import asyncio
from collections import deque

from tamago.application.ports import Lock, Locks

POLL_SECONDS = 0.02

PLACES = 16
"""The processes that can wait for one channel in order. Any more wait for a place."""


class Channels:
    def __init__(self, locks: Locks) -> None:
        self.locks = locks
        self.queues: dict[str, deque[ChannelTicket]] = {}


class ChannelTicket:
    """A run's place in its process's queue for a channel, and that queue's in the line of all.

    Each place in the line is a lock, and place 0 is the channel itself. Nobody can overtake,
    since each takes the place ahead before giving up its own.
    """

    def __init__(self, channels: Channels, channel: str) -> None:
        self._channels = channels
        self._channel = channel
        self._first = asyncio.Event()
        self._lock: Lock | None = None
        self._place: int | None = None

    def join(self) -> None:
        queue = self._channels.queues.setdefault(self._channel, deque())
        if self not in queue:
            queue.append(self)
        queue[0]._first.set()

    def take(self) -> bool:
        """Holds the channel, if that needs no waiting."""
        if self._place is None and self._first.is_set() and not self._move_to(1):
            self._move_to(PLACES)
        while self._place and self._move_to(self._place - 1):
            pass
        return self._place == 0

    async def wait(self) -> None:
        self.join()
        while await self._first.wait() and not self.take():
            await asyncio.sleep(POLL_SECONDS)

    def leave(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = self._place = None
        self._first.clear()
        queue = self._channels.queues.get(self._channel, deque())
        if self in queue:
            queue.remove(self)
        if queue:
            queue[0]._first.set()
        else:
            self._channels.queues.pop(self._channel, None)

    def _move_to(self, place: int) -> bool:
        lock = self._channels.locks.claim(f"place {place} of {self._channel}")
        if lock:
            if self._lock:
                self._lock.release()
            self._lock, self._place = lock, place
        return lock is not None
