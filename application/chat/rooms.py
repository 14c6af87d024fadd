"""Tells private chats from groups on a service where any room can gain members.

A room is a user's private chat from the first message that they send while alone with Tamago.
Once anyone else has been in it, it is a group for good. If it was private before, the group gets
a channel of its own, so that it reads nothing that was said or remembered there.
A thread's channel lies below its room's, as `FRONT/room/ID/thread/ROOT`.
"""

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote, unquote

from tamago.application.chat.front import Front, FrontError, Outgoing, Said, unless_refused
from tamago.application.engine.store import Store
from tamago.domain.chat.events import RoomClaimed, RoomShared
from tamago.domain.chat.styled import Styled

PUBLIC = frozenset({"anyone", "anyone else"})
"""Stands among the readers of a room that is open to all."""

SHARED = "This room is now a group. Mention me here, or start a new direct chat with me."

SYNC_PATIENCE = 10

_THREAD = "/thread/"


class Room(NamedTuple):
    """`user` is whose private chat it is or was."""

    user: str = ""
    shared: bool = False


class Rooms:
    """What the log says of each room, by channel. `stored` reads it, oldest first, and blocks."""

    def __init__(self, store: Store, stored: Callable[[], dict[str, Room]]) -> None:
        self._store, self._stored = store, stored
        self._kept: dict[str, Room] | None = None

    def __getitem__(self, channel: str) -> Room:
        return self._all().get(channel, Room())

    def of(self, user: str) -> list[str]:
        """Gives a user's private channels: the newest first, and those that are now shared last."""
        newest_first = [each for each, room in reversed(self._all().items()) if room.user == user]
        return sorted(newest_first, key=lambda channel: self[channel].shared)

    async def load(self) -> None:
        """Keeps the rooms in memory, for the process that listens, which alone changes them."""
        self._kept = await self._store.do(self._stored)

    async def record(self, front: str, change: RoomClaimed | RoomShared) -> None:
        await self._store.publish(front, change)
        await self.load()

    def _all(self) -> dict[str, Room]:
        return self._stored() if self._kept is None else self._kept


class RoomFront(Front):
    """A front whose chats are rooms. Nothing is sent before `readers` is known to be current."""

    def __init__(self, rooms: Rooms) -> None:
        self._rooms, self._current = rooms, asyncio.Event()

    @abstractmethod
    def readers(self, room: str) -> set[str] | None:
        """Who besides Tamago can or could read a room. None if Tamago is not in it."""

    @abstractmethod
    def is_replaced(self, room: str) -> bool:
        """Tells whether a room that Tamago is in has been closed in favour of a new one."""

    def is_group(self, address: str) -> bool:
        return not self._rooms[self.chat_of(address)].user

    def chat_of(self, address: str) -> str:
        return address.partition(_THREAD)[0]

    def private_chats(self, user: str) -> list[str]:
        return self._rooms.of(user)

    async def accept(self, said: Said) -> None:
        chat = self.chat_of(said.address)
        if not said.message.group and self._rooms[chat] == Room():
            await self._rooms.record(self.name, RoomClaimed(room=chat, user=said.message.sender))

    async def open_rooms(self) -> None:
        """The listener calls this once `readers` is current."""
        if not self._current.is_set():
            await self._rooms.load()
            self._current.set()

    @contextmanager
    def syncing(self) -> Iterator[None]:
        """Closes the rooms if a sync fails, since anyone may join them before the next works."""
        try:
            yield
        except FrontError:
            self._current.clear()
            raise

    @property
    def is_current(self) -> bool:
        return self._current.is_set()

    async def rooms_open(self) -> None:
        try:
            await asyncio.wait_for(self._current.wait(), SYNC_PATIENCE)
        except TimeoutError:
            raise FrontError("unsent", "Only a `tamago serve` that is online can do it.") from None

    async def place(self, room: str) -> tuple[str, bool]:
        """Gives the address of what is said in a room now, and whether that is a group."""
        channel, group = self._channel("room", room), self._channel("group", room)
        user, shared = self._rooms[channel]
        if not shared and len({user, *(self.readers(room) or ())} - {""}) > 1:
            if user:
                await self.tell(room, SHARED, group)
            await self._rooms.record(self.name, RoomShared(room=channel))
            shared = True
        return group if user and shared else channel, shared

    async def room_for(self, address: str) -> str:
        """Gives the room to send to. What is private goes only where its user is alone."""
        await self.rooms_open()
        if not (user := self._rooms[chat := self.chat_of(address)].user):
            if self.readers(room := room_in(address)) is None:
                raise FrontError("forbidden", "The bot is not in that room.")
            return room
        for channel in (chat, *self._rooms.of(user)):
            alone = self.readers(room := room_in(channel)) == {user}
            if alone and not (self._rooms[channel].shared or self.is_replaced(room)):
                return room
        raise FrontError("unsent", f"It waits until {user} writes in a new direct chat.")

    async def tell(self, room: str, text: str, key: str) -> None:
        """Sends a notice that anyone may read. The listener repeats it until it has gone."""
        with unless_refused():
            await self.send(self._channel("group", room), Outgoing(key, Styled(text)))

    def _channel(self, kind: str, room: str) -> str:
        return f"{self.name}/{kind}/{quote(room, safe='!:[]+=')}"


def room_in(address: str) -> str:
    return unquote(address.partition(_THREAD)[0].rpartition("/")[2])


def in_thread(chat: str, root: str) -> str:
    """Gives the address of the thread that begins at the message `root`, if there is one."""
    return f"{chat}{_THREAD}{quote(root, safe='')}" if root else chat


def thread_in(address: str, room: str) -> str:
    """Gives the first message of an address's thread, unless the chat has moved to another room."""
    return unquote(address.partition(_THREAD)[2]) if room_in(address) == room else ""
