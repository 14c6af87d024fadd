"""A whole front for a chat service that lives in memory, written against the port alone.

It differs from Telegram where it can: messages are short, a send is idempotent, there are no
buttons, and a reply streams by edits.
"""

import asyncio
from dataclasses import dataclass, field

from tamago.application.chat.front import Front, FrontError, Limits, Reply, Said, Update
from tamago.domain.chat.incoming import Incoming, Passage


@dataclass
class ToyService:
    """The far side, which outlives Tamago's restarts. Each user has one room."""

    updates: list = field(default_factory=list)
    """Those not yet confirmed."""
    posts: dict = field(default_factory=dict)
    """The address and text of each of Tamago's messages, by its key."""
    cuts: int = 0
    """How many sends will take effect and lose their response."""
    count: int = 0
    news: asyncio.Event = field(default_factory=asyncio.Event)

    def say(self, text, user, reply_to=None):
        self.count += 1
        update = {"id": f"toy-{self.count}", "user": user, "text": text, "reply_to": reply_to}
        self.updates.append(update)
        self.news.set()
        return update


class ToyFront(Front):
    name = "toy"
    owners = ("toy:owner",)
    limits = Limits(length=300, edits=True, idempotent=True)

    def __init__(self, service):
        self._service = service

    async def listen(self, reception):
        while True:
            self._service.news.clear()
            fetched = list(self._service.updates)
            await reception.receive([self._read(raw) for raw in fetched])
            del self._service.updates[: len(fetched)]
            await self._service.news.wait()

    async def send(self, address, message):
        self._service.posts.setdefault(message.key, (address, message.text.text))
        if self._service.cuts:
            self._service.cuts -= 1
            raise FrontError("unknown", "The connection was cut.")
        return message.key

    async def edit(self, address, id_, text):
        if id_ not in self._service.posts:
            raise FrontError("rejected", "There is no such message.")
        self._service.posts[id_] = (address, text.text)

    async def delete(self, address, id_):
        self._service.posts.pop(id_, None)

    def user_id(self, typed):
        return f"toy:{typed}" if typed.isalpha() else None

    def private_chats(self, user):
        return [user.replace(":", "/")]

    def _read(self, raw):
        user, reply = f"toy:{raw['user']}", None
        if target := raw["reply_to"]:
            quote = Passage(tag="quoted", text=self._service.posts[target][1])
            reply = Reply(target, "toy:tamago", own=True, quote=quote, key=target)
        message = Incoming(key=raw["id"], id=raw["id"], sender=user, text=raw["text"])
        return Update(raw["id"], Said(self.private_chats(user)[0], message, reply))
