"""matrix-nio's client, made to try each call once, raise FrontError, and survive a kill."""

import asyncio
import logging
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import nio
from nio.store import SqliteMemoryStore, SqliteStore

from tamago.adapters.fronts.connection import file_from, reaching, refusal, session_with
from tamago.adapters.fronts.matrix.events import Raw, digest
from tamago.application.chat.front import FrontError, skipping_malformed

_DOWNLOAD = "/_matrix/client/v1/media/download/"

logging.getLogger("nio").setLevel(logging.CRITICAL)  # Its warnings quote strangers' events.


class Client(nio.AsyncClient):  # type: ignore[misc]
    def __init__(self, homeserver: str, token: str, folder: Path) -> None:
        super().__init__(homeserver.rstrip("/"), store_path=str(folder), ssl=True)
        self.client_session = session_with(homeserver)
        self.access_token, self.folder, self.has_keys = token, folder, True
        self._sharing, self._unshared = asyncio.Lock(), 0
        self.visitors: defaultdict[str, set[str]] = defaultdict(set)
        """By room: all who were ever invited to it or in it. nio knows only of those who are."""

    async def identify(self) -> None:
        """Learns whose the token is, and whether its device's private keys are somewhere else."""
        me = await self.whoami()
        self.user_id, self.device_id = me.user_id, me.device_id or "none"
        if not (self.folder / (name := f"{digest(me.user_id, self.device_id)}.db")).exists():
            method, path, query = nio.Api.keys_query("", [me.user_id])
            found = await self.parse_body(await self.send(method, path.partition("?")[0], query))
            self.has_keys = me.device_id not in (None, *found["device_keys"].get(me.user_id, ()))
        store = SqliteStore if self.has_keys else SqliteMemoryStore
        self.config = nio.AsyncClientConfig(store=store, store_name=name)

    def load_store(self) -> None:
        super().load_store()
        # Anyone can send what nio fails to decode, and that would end every sync.
        for name in ("handle_to_device_event", "decrypt_megolm_event"):
            setattr(self.olm, name, skipping_malformed("in cipher")(getattr(self.olm, name)))

    async def send(self, method: str, path: str, data: Any = None, *options: Any) -> Any:
        """Makes every request. A failure is raised here, where nio would try again or hide it."""
        if "/keys/upload" in path:
            self.olm.save_account()  # A kill must not leave the server keys that are not kept.
        headers = options[0] if options else {"Authorization": f"Bearer {self.access_token}"}
        self._unshared += (shares := "/sendToDevice/" in path)
        with reaching("Matrix"):
            response = await super().send(method, path, data, headers, timeout=100)
            if not response.ok:
                body = await self.parse_body(response)
                reason = f"{body['errcode']}: {body.get('error')}" if "errcode" in body else ""
                if reason and response.status == 401:
                    reason += " (`tamago setup matrix` gets a new token)"
                raise refusal("Matrix", response, reason, body.get("retry_after_ms", 0) / 1000)
            self._unshared -= shares
            if path.startswith(_DOWNLOAD):
                return await file_from(response)
            await response.read()
            return response

    async def receive_response(self, response: Any) -> None:
        if isinstance(response, nio.ErrorResponse):
            raise FrontError("unknown", "TAMAGO_MATRIX_HOMESERVER does not answer as Matrix does.")
        if self.store:
            # One commit, since a room's key cannot be read again once its session has moved on.
            with self.store.database.atomic():
                await super().receive_response(response)
        if isinstance(response, nio.SyncResponse):
            self.olm.uploaded_key_count = response.device_key_count.signed_curve25519 or 0
            for room in response.rooms.leave:
                self.rooms.pop(room, None)
            for room, news in response.rooms.join.items():
                for event in (*news.state, *news.timeline.events):
                    match event.source:  # nio overlooks a state event that has been redacted.
                        case {"type": "m.room.member", "state_key": user}:
                            self.visitors[room].add(user)
                        case {"type": "m.room.encryption", "state_key": ""} if room in self.rooms:
                            self.rooms[room].encrypted = True

    async def post(self, room: str, content: Raw, key: str) -> str:
        """Sends a message, at most once for each key, and gives its id."""
        if self.rooms[room].encrypted:
            async with self._sharing:
                await self._share_key(room)
        sent = await self.room_send(room, "m.room.message", content, digest(key), True)
        return f"{room} {sent.event_id}"

    async def _share_key(self, room: str) -> None:
        """Gives the room's key to every device. nio alone would go on though that had failed."""
        if not self.rooms[room].members_synced:
            await self.joined_members(room)
        if self.should_query_keys:
            await self.keys_query()
        if self.olm.should_share_group_session(room):
            self._unshared, self.sharing_session = 0, dict[str, Any]()
            await self.share_group_session(room, ignore_unverified_devices=True)
            if self._unshared:
                self.invalidate_outbound_session(room)
                raise FrontError("unsent", "The room's key did not reach every device.")

    def opened(self, room: str, event: Any) -> Raw:
        """Gives an event as JSON, decrypted if its key has come."""
        return dict((self.olm.decrypt_event(event, room) or event).source)

    async def fetch(self, room: str, id_: str) -> Raw:
        return self.opened(room, (await self.room_get_event(room, id_)).event)

    async def file_in(self, content: Raw) -> bytes:
        try:
            file = content.get("file") or content
            [media] = re.findall(r"\Amxc://(\w[\w.:-]*/[\w-]+)\Z", file["url"])
            data = await self.send("GET", _DOWNLOAD + media)
            keys = "key" in file and (file["key"]["k"], file["hashes"]["sha256"], file["iv"])
            return bytes(nio.crypto.decrypt_attachment(data, *keys) if keys else data)
        except (LookupError, TypeError, ValueError, nio.EncryptionError):
            raise FrontError("rejected", "The file is damaged or has been deleted.") from None
