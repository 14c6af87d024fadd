"""What a rerun does in the place of each chat service, and of the people who use it.

Each front is the real one. Only what lies beyond it is in memory.
"""

import json
from itertools import chain, count
from typing import Any, cast

from tamago.adapters.fronts.matrix.events import Reader
from tamago.adapters.fronts.matrix.front import MatrixFront
from tamago.application.chat.front import Said, Update, skipping_malformed
from tamago.application.chat.gateway import Gateway
from tamago.application.chat.questions import LABELS
from tamago.application.chat.rooms import room_in
from tamago.domain.chat.conversations import FileStored
from tamago.domain.chat.incoming import Attachment, Incoming
from tamago.domain.history.edges import Arrival
from tamago.wiring.conversation import switch_on
from tamago.world.matrix_client import InMemoryClient, RoomState
from tamago.world.world import World

NOBODY = 0
"""The Telegram id of a rerun's own owner, which no person has."""

FIRST_PRESS = 1 << 53
"""Presses are numbered from here, so that they never meet the updates of a recording."""


class Service:
    """The web chat, whose messages reach the core as they are, and the base of the others."""

    def __init__(self, world: World, gateway: Gateway) -> None:
        self.gateway, self._world = gateway, world

    def reads(self, arrival: Arrival) -> bool:
        """Tells whether `push` can send this raw update."""
        return False

    async def push(self, arrival: Arrival) -> None:
        raise NotImplementedError

    async def open(self, channel: str, message: Incoming | None) -> None:
        """Makes the chat one that can be written to. The message is one that came from it."""

    async def offer(self, attachment: Attachment, data: bytes) -> Attachment:
        """Has the front's download give these bytes, and says what to ask it for."""
        stream, file = self._world.clock.new_id(), FileStored(name=attachment.name, data=data)
        await self._world.app.store.publish(self.gateway.front.name, file, stream=stream)
        return attachment.but(file_id=f"{stream}/1")

    def press(self, run: str, choice: str) -> bool:
        """Presses on the run's latest question. False if the chat shows no such button."""
        return False


class Telegram(Service):
    def __init__(self, world: World, gateway: Gateway) -> None:
        super().__init__(world, gateway)
        self._servers, self._presses = world.telegram, count(FIRST_PRESS)

    def reads(self, arrival: Arrival) -> bool:
        me = self._servers.me
        return arrival.bot == f"{me.id}:{me.id}:{me.username}"

    async def push(self, arrival: Arrival) -> None:
        # The poller takes the number on trust, as it comes from Telegram.
        self._servers.push(_parsed(arrival) | {"update_id": update_number(arrival)})

    async def offer(self, attachment: Attachment, data: bytes) -> Attachment:
        self._servers.files[attachment.file_id] = data
        return attachment

    def press(self, run: str, choice: str) -> bool:
        for message in reversed(self._servers.messages.values()):
            for button in chain(*message.fields.get("reply_markup", {}).get("inline_keyboard", ())):
                data = button["callback_data"]
                if data.startswith(run) and button["text"] == LABELS.get(choice, choice):
                    on = {"chat": {"id": message.chat}, "message_id": message.id}
                    query = {"id": "1", "from": {"id": NOBODY}, "message": on, "data": data}
                    self._servers.push({"update_id": next(self._presses), "callback_query": query})
                    return True
        return False


class Matrix(Service):
    """Its listener is left out, since a record has no sync, keys or members."""

    def __init__(self, world: World, gateway: Gateway) -> None:
        super().__init__(world, gateway)
        self._front, self._client = cast(MatrixFront, gateway.front), InMemoryClient()
        self._front.client = cast(Any, self._client)
        switch_on(world.app, self._front)

    def reads(self, arrival: Arrival) -> bool:
        return arrival.bot.startswith("@")

    async def push(self, arrival: Arrival) -> None:
        reception, kept = self.gateway.reception, _parsed(arrival)
        with skipping_malformed(arrival.stream):
            room = RoomState(kept["room"], arrival.bot, names=dict(kept["names"]))
            chat = self._front.chat_of(arrival.address)
            reader = Reader(room, chat, kept["group"], reception.commands)
            update = Update(arrival.stream, reader.read(kept["event"], kept["target"]))
            await reception.receive([update])

    async def open(self, channel: str, message: Incoming | None) -> None:
        room = room_in(channel)
        state = self._client.rooms.setdefault(room, RoomState(room))
        await self._front.open_rooms()
        if message and message.sender and not message.group:
            state.users = [message.sender.partition(":")[2]]
            await self._front.accept(Said(channel, message))

    async def offer(self, attachment: Attachment, data: bytes) -> Attachment:
        self._client.files[attachment.file_id] = data
        return attachment


class Services:
    """Serves the fronts of these channels. The world has Telegram on already, if it needs it."""

    def __init__(self, world: World, channels: set[str]) -> None:
        self._all: list[Service] = [Telegram(world, world.gateway)] if world.gateway else []
        for name, kind in (("webchat", Service), ("matrix", Matrix)):
            if any(map((front := world.app.chats.fronts[name]).serves, channels)):
                self._all.append(kind(world, gateway := world.app.gateways.of(front)))
                gateway.serving, gateway.closing_seconds = True, 0.01

    def of(self, channel: str) -> Service | None:
        return next((each for each in self._all if each.gateway.front.serves(channel)), None)


def update_number(arrival: Arrival) -> int:
    """Telegram's number of an update, which ends the key of its message."""
    number = arrival.stream.rpartition("-")[2]
    return int(number) if number.isdecimal() and len(number) < 19 else 0


def _parsed(arrival: Arrival) -> dict[str, Any]:
    try:
        return dict(json.loads(arrival.text))
    except (ValueError, TypeError, RecursionError):
        return {}
