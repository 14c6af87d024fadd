"""A person with a Matrix client of their own, which encrypts where the room does."""

import io

import nio
from nio.store import SqliteMemoryStore

from tests.support.homeserver import as_shown


class Person(nio.AsyncClient):
    """`seen` has each room's events, decrypted, as far as `catch_up` has read."""

    def __init__(self, url, user, device, token):
        super().__init__(url, config=nio.AsyncClientConfig(store=SqliteMemoryStore))
        self.restore_login(user, device, token)
        self.seen = {}

    async def catch_up(self, timeout=0):
        news = await self.sync(timeout, {"room": {"timeline": {"limit": 500}}})
        for room, joined in news.rooms.join.items():
            self.seen.setdefault(room, []).extend(e.source for e in joined.timeline.events)
        if self.should_upload_keys:
            await self.keys_upload()
        if self.should_query_keys:
            await self.keys_query()

    async def say(self, room, text, **more):
        content = {"msgtype": "m.text", "body": text, **more}
        sent = await self.room_send(room, "m.room.message", content, ignore_unverified_devices=True)
        return sent.event_id

    async def send_file(self, room, name, data, msgtype="m.file"):
        secret = self.rooms[room].encrypted
        stored, keys = await self.upload(io.BytesIO(data), encrypt=secret, filesize=len(data))
        where = {"url": stored.content_uri}
        await self.say(room, name, msgtype=msgtype, **({"file": keys | where} if keys else where))

    async def file_in(self, content):
        file = content.get("file", content)
        data = (await self.download(file["url"])).body
        if "key" not in file:
            return data
        keys = file["key"]["k"], file["hashes"]["sha256"], file["iv"]
        return nio.crypto.decrypt_attachment(data, *keys)

    def shown(self, room, sender):
        return as_shown(list(self.seen.get(room, ())), sender)
