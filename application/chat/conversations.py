"""What an owner does in a conversation that a page shows: writes, edits, answers and sorts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tamago.application.chat.front import Pressed, Reply, Said, Update
from tamago.application.chat.gateway import Gateway
from tamago.application.chat.outbox import part_key
from tamago.domain.chat.conversations import ConversationArchived, ConversationNamed, FileStored
from tamago.domain.chat.incoming import Attachment, Incoming, Passage
from tamago.domain.engine.events import Event
from tamago.domain.errors import UsageError
from tamago.domain.memory.records import Branched


class Listed(NamedTuple):
    """A conversation in the list. `position` and `at`, in milliseconds, are of its latest news."""

    channel: str
    title: str
    archived: bool
    position: int
    at: int


class TurnRow(NamedTuple):
    """A turn that is shown. `versions` are the runs that have stood in its place, itself too."""

    run: str
    ended: bool
    undone: bool
    versions: tuple[str, ...]


class ConversationsView(Protocol):
    """The queries on conversations. They block."""

    def listed(self) -> list[Listed]:
        """Gives every conversation, the one with the latest news first."""

    def latest(self, channel: str, most: int) -> list[TurnRow]:
        """Gives the last turns of the branch that is shown, oldest first."""

    def branch_from(self, channel: str, run: str) -> tuple[str, ...]:
        """Gives a person's turn and those that follow it on its branch."""

    def shown_version(self, channel: str, run: str) -> str | None:
        """Gives the version of a turn that is shown, if its place is on the present branch."""


@dataclass(eq=False, repr=False)
class Conversations:
    """The page makes each `key`, so that whatever it sends twice takes effect once."""

    gateway: Gateway
    view: ConversationsView

    async def say(
        self, channel: str, key: str, text: str, files: Sequence[FileStored] = (), edits: str = ""
    ) -> None:
        """Stores a message. With `edits` it takes the place of that turn, on a new branch."""
        chats = self.gateway.chats
        if await chats.store.do_inline(lambda: chats.store.log.stream(key)):
            return
        for file in files:
            if chats.redactor.finds_in_file(file.data):
                raise UsageError(f"{file.name} holds one of Tamago's secrets, so it was not sent.")
        front = self.gateway.front.name
        attachments = tuple(
            Attachment(
                front=front,
                kind="document",
                file_id=f"{key}/{version}",
                name=file.name,
                size=len(file.data),
            )
            for version, file in enumerate(files, 2)
        )
        beside: list[Event] = [*files]
        if edits:
            beside.append(Branched(left=await self._leaving(channel, edits)))
        message = Incoming(key=key, text=text, attachments=attachments)
        await self.gateway.reception.receive([Update(key, Said(channel, message, beside=beside))])

    async def approve(self, channel: str, key: str, button: str) -> None:
        await self.gateway.reception.receive([Update(key, Pressed(channel, "", button))])

    async def answer(self, channel: str, key: str, question: str, text: str) -> None:
        """Answers a question in words. If it is settled, they are a message like any other."""
        quote = Passage(tag="quoted", text="")
        reply = Reply("", sender="", own=True, quote=quote, key=part_key(question, 1))
        said = Said(channel, Incoming(key=key, text=text), reply)
        await self.gateway.reception.receive([Update(key, said)])

    async def switch(self, channel: str, run: str) -> None:
        """Goes on from another version of a message, with all that followed that one."""
        store = self.gateway.chats.store
        shown = await store.do(lambda: self.view.shown_version(channel, run))
        if shown != run:
            left = await self._leaving(channel, shown or "")
            taken = await store.do(lambda: self.view.branch_from(channel, run))
            await store.publish(channel, Branched(left=left, taken=taken))

    async def rename(self, channel: str, title: str) -> None:
        chats = self.gateway.chats
        title = " ".join(chats.redactor.text(title).split())
        await chats.store.publish(channel, ConversationNamed(title=title))

    async def archive(self, channel: str, archived: bool) -> None:
        await self.gateway.chats.store.publish(channel, ConversationArchived(archived=archived))

    async def _leaving(self, channel: str, run: str) -> tuple[str, ...]:
        """Gives the turns that a branch at this one leaves. All of them must have ended."""
        chats = self.gateway.chats
        unfinished = await chats.recovery.unfinished(channel)
        working = any(not each.started.in_background for each in unfinished)
        if working or chats.runs_in(channel) or self.gateway.inbox.waiting(channel):
            raise UsageError("A turn is under way in this conversation. Let it end, or stop it.")
        if await chats.store.do(lambda: self.view.shown_version(channel, run)) != run:
            raise UsageError("That message is no longer part of this conversation.")
        return await chats.store.do(lambda: self.view.branch_from(channel, run))
