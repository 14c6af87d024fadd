"""Syncs with the homeserver, and moves its position only once the core has stored what came."""

import random
from typing import Any, Self

from tamago.adapters.fronts.matrix.client import Client
from tamago.adapters.fronts.matrix.events import NAME, Reader, digest, target_of
from tamago.adapters.fronts.position import Position
from tamago.application.chat.front import Receiver, Update, despite_failure, unless_refused
from tamago.application.chat.rooms import RoomFront

KEY_PATIENCE = 30
NO_KEY = "I could not decrypt a message from {}, as its key did not come. Please send it again."

_NOTHING = {"not_types": ["*"]}
_FILTER = {"presence": _NOTHING, "room": {"ephemeral": _NOTHING, "timeline": {"limit": 50}}}


class Listener:
    def __init__(self, client: Client, front: RoomFront, core: Receiver) -> None:
        self._client, self._front, self._core = client, front, core
        self._position = Position(client.folder / f"{digest(client.user_id)}.position")
        self._keyless: dict[str, float] = {}
        """Since when each key has been missed. Until it comes, each sync repeats its messages."""

    async def begin(self) -> Self:
        """Learns the rooms as they are now. On a first start, all said until now is history."""
        self._client.load_store()
        self._position.resume((await self._sync(None)).next_batch, self._now())
        return self

    async def poll(self) -> None:
        client = self._client
        if client.has_keys and client.should_upload_keys:
            with despite_failure():
                await client.keys_upload()
        for room, invited in list(client.invited_rooms.items()):
            if await self._core.welcomes(f"{NAME}:{invited.inviter}", to_pair=True):
                with despite_failure():
                    with unless_refused():
                        await client.join(room)
                    del client.invited_rooms[room]
        rooms = (news := await self._sync(self._position.at)).rooms.join
        if all([await self._hand_over(room, rooms[room].timeline) for room in rooms]):
            await self._position.move(news.next_batch, durably=bool(rooms))
            self._keyless.clear()
        else:
            await self._core.clock.sleep(1)

    async def _sync(self, since: str | None) -> Any:
        # Synapse would answer a request that it has just seen from its cache, with old news.
        waits = (1, 99) if since and not self._front.is_current else (15_000, 20_000)
        with self._front.syncing():
            news = await self._client.sync(random.randint(*waits), _FILTER, since)
        await self._front.open_rooms()
        return news

    async def _hand_over(self, room: str, timeline: Any) -> bool:
        """Gives the core a room's messages in order. False if one has to wait for its key."""
        address, group = await self._front.place(room)
        reader = Reader(self._client.rooms[room], address, group, self._core.commands)
        for event in filter(reader.hears, await self._whole(room, timeline)):
            raw, id_, target = self._client.opened(room, event), event.event_id, None
            admitted = await self._core.welcomes(f"{NAME}:{event.sender}", to_pair=not group)
            if admitted and raw.get("type") == "m.room.encrypted" and raw.get("content"):
                key = f"{room} {getattr(event, 'session_id', event.sender)}"
                if self._now() < self._keyless.setdefault(key, self._now()) + KEY_PATIENCE:
                    return False
                await self._front.tell(room, NO_KEY.format(reader.name(event.sender)), id_)
            elif admitted and (other := target_of(raw)):
                with unless_refused():
                    target = await self._client.fetch(room, other)
            await self._core.receive([Update(f"mx-{digest(id_)}", reader.read(raw, target))])
        return True

    async def _whole(self, room: str, timeline: Any) -> list[Any]:
        """Fills the gap before a limited timeline. A room just joined begins at the invitation."""
        events = await self._back(room, timeline, self._position.at)
        if self._last("join", events) is None:
            return events
        events = await self._back(room, timeline, None)
        joined = self._last("join", events)
        invited = self._last("invite", events[:joined])
        early = [] if invited is None else events[invited:joined]
        return [*filter(self._is_new, early), *events[joined:]]

    async def _back(self, room: str, timeline: Any, until: str | None) -> list[Any]:
        """Gives a timeline with what came before it, back to a position or else the invitation."""
        events, before = list(timeline.events), timeline.limited and timeline.prev_batch
        while before and (
            until or (self._last("invite", events) is None and all(map(self._is_new, events)))
        ):
            page = await self._client.room_messages(room, before, until, limit=100)
            events, before = page.chunk[::-1] + events, page.end != before and page.end
        return events

    def _last(self, membership: str, events: list[Any]) -> int | None:
        """Finds the last event that gave the bot a membership."""
        mine = (
            n for n, e in enumerate(events) if e.source.get("state_key") == self._client.user_id
        )
        changes = (
            n for n in mine if getattr(events[n], "prev_membership", membership) != membership
        )
        return max((n for n in changes if events[n].membership == membership), default=None)

    def _is_new(self, event: Any) -> bool:
        return bool(event.source.get("origin_server_ts", 0) >= self._position.begun * 1000)

    def _now(self) -> float:
        return self._core.clock.now().timestamp()
