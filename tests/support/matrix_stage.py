"""A stage with the real Matrix adapter and library, which reach a loopback homeserver."""

import asyncio
import json

from tests.support.homeserver import Homeserver, as_shown, token_of
from tests.support.stage import Stage

BOT, OWNER = "@tamago:localhost", "@owner:localhost"


class MatrixStage(Stage):
    """A user who says something without naming a room says it in their direct chat with the bot."""

    has_real_waits = True

    def __init__(self, folder, **settings):
        super().__init__(folder, **{"matrix_allow_users": (OWNER,)} | settings)
        self.server = Homeserver(lambda: self.clock.time.timestamp())
        self._direct, self._unread, self._cleared = {}, [], 0
        self.room = self.direct(OWNER)
        self.channel = f"matrix/room/{self.room}"

    async def start(self, entries=(), **settings):
        if self._unread and (file := self._position_file()):
            first = min(self._position(), *(int(event["event_id"][1:]) for event in self._unread))
            file.write_text(json.dumps([f"{first}_0", json.loads(file.read_text())[1]]))
        await self.server.start()
        ours = {"matrix_homeserver": self.server.url, "matrix_token": token_of(BOT)}
        await super().start(entries, **ours | settings)
        await self.gateway.front.rooms_open()

    async def stop(self):
        await super().stop()
        await self.server.close()
        assert self.server.violations == []

    async def open_gateway(self):
        return self.app.gateways.of(self.app.chats.fronts["matrix"])

    def direct(self, user):
        if user not in self._direct:
            self._direct[user] = self.joined(user)
        return self._direct[user]

    def joined(self, creator, *others, **options):
        """Makes a room in which the bot already is."""
        room = self.server.create(creator, BOT, *others, **options)
        for user in (BOT, *others):
            self.server.member(room, user, "join")
        return room

    async def say(self, text, user=OWNER, room=None, **more):
        content = {"msgtype": "m.text", "body": text, **more}
        return self.emit(room or self.direct(user), user, "m.room.message", content)

    async def exchange(self, text, **options):
        event = await self.say(text, **options)
        await self.settled()
        return event

    def react(self, event, key, user=OWNER):
        relation = {"rel_type": "m.annotation", "event_id": event["event_id"], "key": key}
        self.emit(event["room_id"], user, "m.reaction", {"m.relates_to": relation})

    def emit(self, room, user, kind, content):
        self._unread.append(event := self.server.add(room, user, kind, content))
        return event

    async def synced(self):
        """Waits until the bot has dealt with all that has happened in its rooms."""
        last = len(self.server.events)
        async with asyncio.timeout(20):
            while self._position() < last:
                await asyncio.sleep(0.002)

    def unconfirmed(self):
        position = self._position()
        self._unread[:] = [e for e in self._unread if int(e["event_id"][1:]) >= position]
        return self._unread

    def shown(self, user=OWNER, room=None):
        room, events = room or self.direct(user), self.server.events[self._cleared :]
        return as_shown((event for event in events if event["room_id"] == room), BOT)

    def texts(self, user=OWNER, room=None):
        return [event["content"]["body"] for event in self.shown(user, room)]

    def clear(self):
        self._cleared = len(self.server.events)
        self.server.transactions.clear()

    def _position_file(self):
        return next((self.app.settings.config_base / "matrix").glob("*.position"), None)

    def _position(self):
        file = self._position_file()
        return int(json.loads(file.read_text())[0].split("_")[0]) if file else 0
