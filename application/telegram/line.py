"""What the bot's use cases share: its ports, its background tasks, and a careful way to call."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from tamago.application.engine.store import Store
from tamago.application.telegram.pace import Pace
from tamago.application.telegram.ports import Bot, BotError, Chats, Debts
from tamago.domain.errors import TamagoError
from tamago.domain.telegram.events import ChatMoved, MessageSent
from tamago.domain.telegram.places import ROOT, Place, place_of

T = TypeVar("T")

LONGEST_BACKOFF = 30.0

TYPING = 3.5
"""Seconds after which typing is shown anew. It lasts 5, or until the bot's next message."""

logger = logging.getLogger(__name__)


def backoff(failures: int) -> float:
    return float(min(0.25 * 2 ** min(failures, 10), LONGEST_BACKOFF))


class Line:
    def __init__(self, store: Store, bot: Bot, chats: Chats, debts: Debts) -> None:
        self.store, self.bot, self.chats, self.debts = store, bot, chats, debts
        self.clock = store.clock
        self.pace = Pace(store.clock)
        self.floors: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """By channel. Whoever sends holds it, so that messages appear in order."""
        self.tasks: set[asyncio.Task[None]] = set()
        self._moves = chats.moves()
        self._typed: dict[str, float] = {}

    def place(self, channel: str) -> Place:
        """Where the channel's messages go today."""
        place = place_of(channel)
        assert place, f"{channel} is not a chat"
        return place._replace(chat=self._moves.get(place.chat, place.chat))

    def channel(self, place: Place) -> str:
        old = next((old for old, new in self._moves.items() if new == place.chat), place.chat)
        return place._replace(chat=old).channel

    async def move(self, moved: ChatMoved) -> None:
        if self._moves.get(moved.old) != moved.new:
            await self.store.publish(ROOT, moved)
            self._moves[moved.old] = moved.new

    async def call(self, channel: str, call: Callable[[Place], Awaitable[T]]) -> T:
        """One attempt. What a refusal teaches about the chat is kept for the next."""
        place = self.place(channel)
        try:
            return await call(place)
        except BotError as error:
            if error.fault == "limited":
                self.pace.hold(place.chat, error.number)
            elif error.fault == "moved":
                await self.move(ChatMoved(old=place.chat, new=int(error.number)))
            raise

    def show_typing(self, channel: str) -> None:
        now = self.clock.now().timestamp()
        shown = 0 <= now - self._typed.get(channel, 0) < TYPING
        if not (shown or self.pace.holds(self.place(channel).chat)):
            self._typed[channel] = now
            self.spawn(self.call(channel, self.bot.typing))

    async def wait_for_turn(self, channel: str) -> None:
        await self.pace.wait(self.place(channel).chat)

    async def record(self, channel: str, run: str, number: int, **details: Any) -> None:
        """Notes which run a message of the bot's belongs to."""
        self._typed.pop(channel, None)
        chat = self.place(channel).chat
        sent = MessageSent(run=run, bot=self.bot.id, chat=chat, number=number, **details)
        await self.store.publish(channel, sent)

    def spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        task.add_done_callback(report)
        return task

    async def close(self) -> None:
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)


def report(task: asyncio.Task[Any]) -> None:
    """What a failed task left undone is still in the log, where the next sweep finds it."""
    if not task.cancelled() and (error := task.exception()):
        level = logging.DEBUG if isinstance(error, BotError) else logging.ERROR
        logger.log(level, "%s", error, exc_info=None if isinstance(error, TamagoError) else error)
