"""Tells which chats are one person's, and records who the first owner is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tamago.application.chat.front import Front
from tamago.application.chat.people import People
from tamago.application.engine.scanning import oldest_first
from tamago.application.engine.store import Store
from tamago.domain.chat.events import MessagesTaken, RoleChanged
from tamago.domain.chat.people import front_name
from tamago.domain.chat.persons import (
    AT_HOST,
    HOST_CHANNEL,
    LinkChange,
    UsersLinked,
    UserUnlinked,
    persons_after,
)
from tamago.domain.errors import UsageError


@dataclass(eq=False, repr=False)
class Persons:
    """Knows which chats share a memory. What is not async blocks.

    `changes` reads the links made before a position in the log, and `threads` gives the channels
    below a chat.
    """

    store: Store
    people: People
    changes: Callable[[int | None], list[LinkChange]]
    threads: Callable[[str], list[str]]
    _settled: set[str] = field(default_factory=set)

    def is_private(self, channel: str) -> bool:
        """Tells whether a channel is one user's chat on a front."""
        front = self._front_of(channel)
        return front is not None and not front.is_group(channel)

    def is_hosts(self, channel: str) -> bool:
        fronts = self.people.fronts.values()
        return channel == HOST_CHANNEL or any(f.host_chat and f.serves(channel) for f in fronts)

    def scope(self, channel: str, before: int | None = None) -> set[str]:
        """Gives the channels whose facts and records a chat reads, itself included."""
        front = self._front_of(channel)
        if self.is_hosts(channel):
            own = self._host_chats()
        elif front and not front.is_group(channel):
            own = {front.chat_of(channel)}
        else:
            return {channel}
        persons = (self._chats_of(users) for users in persons_after(self.changes(before)))
        chats = next((each for each in persons if each & own), own)
        threads = (thread for chat in chats for thread in self._threads_of(chat))
        # The name above a host's conversations is no chat, and a program may use it as a channel.
        above = {front.host_chat for front in self.people.fronts.values()}
        return {channel, *(chats - above), *threads}

    def one_with(self, user: str) -> set[str]:
        """Gives a user with all who are linked to them, or will be once `settle` has run."""
        changes = self.changes(None)
        if first := self._owed_the_host(changes):
            changes.append(LinkChange("link", first, AT_HOST))
        return next((each for each in persons_after(changes) if user in each), {user})

    async def same_as(self, user: str) -> set[str]:
        return await self.store.do(lambda: self.one_with(user))

    def owners(self) -> set[str]:
        return {user for user, role in self.people.roles().items() if role == "owner"}

    async def settle(self, channel: str) -> None:
        """Puts in the log what the settings say of the owners, before a chat first reads memory."""
        front = self._front_of(channel)
        name = front.name if front else ""
        if name in self._settled or not (front or self.is_hosts(channel)):
            return
        if first := await self.store.do(lambda: self._owed_the_host(self.changes(None))):
            await self.claim_host(first)
        # Only a process that answers a front is sure to have its settings.
        for user in await self.same_as(AT_HOST) if front else ():
            if front_name(user) == name and await self.people.role(user) != "owner":
                await self.store.publish(name, UserUnlinked(user=user))
        self._settled.add(name)

    async def claim_host(self, user: str) -> None:
        """Gives the terminal to an owner, unless it has ever been somebody's."""
        if not _host_is_claimed(await self.store.do(lambda: self.changes(None))):
            linked = UsersLinked(user=user, other=AT_HOST)
            await self.store.publish(front_name(user), linked)

    def _owed_the_host(self, changes: list[LinkChange]) -> str | None:
        """Gives the first owner, if the log does not name one yet."""
        try:
            if _host_is_claimed(changes) or not (owners := self.owners()):
                return None
        except UsageError:
            return None  # A front's wrong settings must not fail the terminal's turns.
        named = iter(self.people.named_owners())
        return paired if (paired := self._paired_earlier()) in owners else next(named, None)

    def _paired_earlier(self) -> str | None:
        """Gives who paired under a release that recorded no link.

        Pairing is the only way in which a role is given before any message has been answered.
        """
        log = self.store.log
        for entry in oldest_first(log, (RoleChanged, MessagesTaken), upto=log.head()):
            if isinstance(entry.event, RoleChanged):
                return entry.event.user
            if self._front_of(entry.channel):
                return None
        return None

    def _front_of(self, channel: str) -> Front | None:
        fronts = self.people.fronts.values()
        return next((f for f in fronts if f.serves(channel) and not f.host_chat), None)

    def _host_chats(self) -> set[str]:
        return {HOST_CHANNEL, *(front.host_chat for front in self.people.fronts.values())} - {""}

    def _chats_of(self, users: set[str]) -> set[str]:
        chats = {chat for user in users for chat in self.people.private_chats(user)}
        return chats | self._host_chats() if AT_HOST in users else chats

    def _threads_of(self, chat: str) -> Iterator[str]:
        if front := self._front_of(chat):
            yield from (each for each in self.threads(chat) if front.chat_of(each) == chat)
        for front in self.people.fronts.values():
            if front.host_chat == chat:
                yield from filter(front.serves, self.threads(chat))


def _host_is_claimed(changes: list[LinkChange]) -> bool:
    return any(AT_HOST in (each.user, each.other) for each in changes)
