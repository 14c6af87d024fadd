"""Matrix as a front. Its library is loaded only when the homeserver is first called."""

import io
import json
import logging
import mimetypes
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING
from uuid import uuid4

from tamago.adapters.fronts.health import HealthFile, Poll, keep_polling
from tamago.adapters.fronts.matrix.events import KEY, LENGTH, NAME, USER, Raw, content_of, relating
from tamago.application.chat.front import FrontError, Limits, Outgoing, Receiver
from tamago.application.chat.people import People
from tamago.application.chat.rooms import PUBLIC, RoomFront, Rooms, thread_in
from tamago.application.edges import collector
from tamago.application.upkeep.checks import Finding
from tamago.domain.chat.styled import Styled
from tamago.domain.history.edges import Delivered

if TYPE_CHECKING:
    from tamago.adapters.fronts.matrix.client import Client

NO_KEYS = "The token has its keys elsewhere, so encrypted rooms fail. Run `tamago setup matrix`."

logger = logging.getLogger(__name__)


class MatrixFront(RoomFront):
    name = NAME
    owners_setting = "TAMAGO_MATRIX_ALLOW_USERS"
    limits = Limits(
        LENGTH, upload=50_000_000, reactions=True, edits=True, tombstones=True, idempotent=True
    )

    def __init__(
        self,
        connect: Callable[[], "Client"],
        owners: Callable[[], Collection[str]],
        rooms: Rooms,
        health: HealthFile,
    ) -> None:
        super().__init__(rooms)
        self._connect, self._owners, self._health = connect, owners, health
        self._typing: set[str] = set()

    @cached_property
    def client(self) -> "Client":
        return self._connect()

    @cached_property
    def owners(self) -> Collection[str]:
        return [f"{NAME}:{user}" for user in self._owners()]

    async def listen(self, reception: Receiver) -> None:
        from tamago.adapters.fronts.matrix.listener import Listener

        async def begin() -> Poll:
            await self.client.identify()
            listener = await Listener(self.client, self, reception).begin()
            logger.info("Listening as %s.", self.client.user_id)
            if not self.client.has_keys:
                logger.warning(NO_KEYS)
            if code := await reception.pairing_code():
                logger.warning("This bot has no owner. To pair: %s", await self.invitation(code))
            return listener.poll

        await keep_polling(begin, self._health, reception.clock)

    async def check(self, people: People) -> list[Finding]:
        await self.client.identify()
        advice = "" if self.client.has_keys else NO_KEYS
        return self._health.findings(self.client.user_id, advice, await people.has_owner(self))

    def readers(self, room: str) -> set[str] | None:
        if (state := self.client.rooms.get(room)) is None:
            return None
        public = state.join_rule != "invite" or state.history_visibility == "world_readable"
        ever = self.client.visitors[room] - {state.own_user_id}
        users = ever if len(ever) > 1 else {*state.users} - {state.own_user_id}
        return {f"{NAME}:{user}" for user in users} | (PUBLIC if public else set())

    def is_replaced(self, room: str) -> bool:
        return bool(self.client.rooms[room].replacement_room)

    def user_id(self, typed: str) -> str | None:
        return f"{NAME}:{typed}" if re.fullmatch(USER, typed) else None

    async def invitation(self, code: str) -> str:
        bot = (await self.client.whoami()).user_id
        return f"Start a direct chat with `{bot}` in Matrix, and send `,start {code}`"

    def render(self, markdown: str) -> Styled:
        from tamago.adapters.fronts.markdown import render

        return render(markdown)

    async def send(self, address: str, message: Outgoing) -> str:
        room = await self.room_for(address)
        where = relating(thread_in(address, room), message.reply_to.partition(f"{room} ")[2])
        content = content_of(message.text) | where | {KEY: message.key}
        return await self._post(room, content, message.key)

    async def edit(self, address: str, id_: str, text: Styled) -> None:
        room, event = id_.split()
        if room != await self.room_for(address):
            raise FrontError("rejected", "The chat has gone on in another room.")
        content = content_of(Styled(f"* {text.text[:500]}"))
        content["m.new_content"] = content_of(text)
        content["m.relates_to"] = {"rel_type": "m.replace", "event_id": event}
        await self._post(room, content, json.dumps([id_, text]))

    async def delete(self, address: str, id_: str) -> None:
        await self.client.room_redact(*id_.split())

    async def typing(self, address: str) -> None:
        self._typing.add(room := await self.room_for(address))
        await self.client.room_typing(room, timeout=5000)

    async def upload(self, address: str, name: str, data: bytes, caption: str) -> str:
        room, mime = await self.room_for(address), mimetypes.guess_type(name)[0]
        mime, secret = mime or "application/octet-stream", self.client.rooms[room].encrypted
        file = io.BytesIO(data)
        stored, keys = await self.client.upload(file, mime, None, secret, filesize=len(data))
        where = {"url": stored.content_uri}
        content = content_of(Styled(caption or name)) | ({"file": keys | where} if keys else where)
        kind = "m.image" if re.fullmatch("image/(png|jpeg|gif|webp)", mime) else "m.file"
        content.update(msgtype=kind, filename=name, info={"mimetype": mime, "size": len(data)})
        room = await self.room_for(address)  # It may have gained a member during the upload.
        return await self._post(room, content | relating(thread_in(address, room)), uuid4().hex)

    async def download(self, file_id: str) -> bytes:
        await self.rooms_open()
        return await self.client.file_in((await self.client.fetch(*file_id.split()))["content"])

    async def _post(self, room: str, content: Raw, key: str) -> str:
        if (noticed := collector()) is not None:
            shown = content.get("m.new_content", content)
            html = json.dumps([shown["formatted_body"]] if "formatted_body" in shown else [])
            noticed.append(Delivered(body=(shown["body"],), styles=html))
        id_ = await self.client.post(room, content, key)
        if room in self._typing:
            self._typing.remove(room)
            with suppress(FrontError):
                await self.client.room_typing(room, False)
        return id_
