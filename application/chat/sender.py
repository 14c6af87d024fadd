"""Calls a front with care: at its pace, at each chat's present address, and with a receipt."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from tamago.application.chat.front import Front, FrontError
from tamago.application.chat.pace import Pace
from tamago.application.engine.store import Store
from tamago.domain.chat.events import ChatMoved, MessageSent

T = TypeVar("T")

TYPING = 3.5
"""Seconds after which typing is shown anew."""


class Sender:
    """It also keeps the front's background tasks, so that they end with it."""

    def __init__(self, store: Store, front: Front, moves: dict[str, str]) -> None:
        self.front = front
        self.pace = Pace(store.clock, front)
        self.order: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """By channel. Whoever sends holds it, so that messages appear in order."""
        self._store, self._moves = store, moves
        self._hints = Pace(store.clock, front)
        self._typed: dict[str, float] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    def chat(self, channel: str) -> str:
        """The chat that the channel's messages go to today."""
        first = self.front.chat_of(channel)
        return self._moves.get(first, first)

    def address(self, channel: str) -> str:
        return channel.replace(self.front.chat_of(channel), self.chat(channel), 1)

    def channel(self, address: str) -> str:
        chat = self.front.chat_of(address)
        first = next((old for old, new in self._moves.items() if new == chat), chat)
        return address.replace(chat, first, 1)

    def drafts_in(self, channel: str) -> bool:
        return self.front.limits.drafts and not self.front.is_group(channel)

    async def move(self, moved: ChatMoved) -> None:
        if self._moves.get(moved.old) != moved.new:
            await self._store.publish(self.front.name, moved)
            self._moves[moved.old] = moved.new

    async def call(self, channel: str, call: Callable[[str], Awaitable[T]]) -> T:
        """Makes one attempt. What a refusal teaches about the chat is kept for the next."""
        chat = self.chat(channel)
        try:
            return await call(self.address(channel))
        except FrontError as error:
            if error.fault == "limited":
                self.pace.hold(chat, error.retry_after)
            elif error.fault == "moved":
                await self.move(ChatMoved(old=chat, new=error.to))
            raise

    async def hint(self, channel: str, call: Callable[[str], Awaitable[None]]) -> None:
        """Shows typing or a draft. These have a limit of their own, which never holds a reply."""
        chat = self.chat(channel)
        if self._hints.holds(chat) or self.pace.holds(chat):
            raise FrontError("unsent", "The chat is at its limit.")
        try:
            await call(self.address(channel))
        except FrontError as error:
            self._hints.hold(chat, error.retry_after)
            raise

    def show_typing(self, channel: str) -> None:
        now = self._store.clock.now().timestamp()
        if not (self.front.limits.attended or 0 <= now - self._typed.get(channel, 0) < TYPING):
            self._typed[channel] = now
            self.spawn(self.hint(channel, self.front.typing))

    async def wait_for_turn(self, channel: str) -> None:
        await self.pace.wait(self.chat(channel))

    async def record(self, channel: str, sent: MessageSent) -> None:
        self._typed.pop(channel, None)
        await self._store.publish(channel, sent)

    def spawn(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(self.report)
        return task

    def report(self, task: asyncio.Task[Any]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self.front.report(error)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
