"""Telegram's servers in memory, under the real library and the real adapter."""

import asyncio
import json
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from telegram.request import BaseRequest, RequestData

from tamago.adapters.fronts.telegram.updates import Identity, Raw
from tamago.application.ports import Clock

FIRST_MESSAGE = 1_000_000_000
"""The bot's messages are numbered from here, so that they never meet those of a recording."""

_SENDS = ("sendMessage", "sendPhoto", "sendDocument")


@dataclass
class SentMessage:
    """A message of the bot's as it stands now. `fields` are those of the Bot API."""

    chat: int
    id: int
    fields: Raw = field(default_factory=dict)

    @property
    def text(self) -> str:
        return str(self.fields.get("text") or self.fields.get("caption") or "")


class InMemoryTelegram(BaseRequest):
    """Hands the bot the updates that are pushed, and keeps what the bot sends."""

    def __init__(self, me: Identity, clock: Clock) -> None:
        self.me = me
        self.messages: dict[int, SentMessage] = {}
        """By id, in the order of sending. Edits are applied, and deleted messages are gone."""
        self.calls: list[tuple[str, Raw]] = []
        """Every call but the polls, with its fields."""
        self.files: dict[str, bytes] = {}
        """What the bot can download, by file id."""
        self._clock = clock
        self._updates: list[Raw] = []
        self._pushed = asyncio.Event()
        self._numbers = count(FIRST_MESSAGE)

    def push(self, *updates: Raw) -> None:
        """Has the next poll bring these updates. Each needs an `update_id` of its own."""
        self._updates += updates
        self._pushed.set()

    @property
    def read_timeout(self) -> None:
        """Nothing here takes time."""

    async def initialize(self) -> None:
        pass

    async def shutdown(self) -> None:
        pass

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        name = url.rpartition("/")[2]
        if "/file/bot" in url:
            return 200, self.files[name]
        fields = request_data.parameters if request_data else {}
        try:
            result = await self._poll() if name == "getUpdates" else self._answer(name, fields)
        except KeyError as missing:
            refusal = {"ok": False, "description": f"Bad Request: {missing} not found"}
            return 400, json.dumps(refusal).encode()
        return 200, json.dumps({"ok": True, "result": result}).encode()

    async def _poll(self) -> list[Raw]:
        await self._pushed.wait()
        self._pushed.clear()
        updates, self._updates = self._updates, []
        return updates

    def _answer(self, method: str, fields: Raw) -> object:
        self.calls.append((method, fields))
        if method in _SENDS:
            sent = SentMessage(int(fields["chat_id"]), next(self._numbers), dict(fields))
            self.messages[sent.id] = sent
            return {"message_id": sent.id, "date": int(self._clock.now().timestamp())}
        match method:
            case "getMe":
                id_, username, hears_groups = self.me
                return {
                    "id": id_,
                    "username": username,
                    "can_read_all_group_messages": hears_groups,
                }
            case "getFile":
                size = len(self.files[fields["file_id"]])
                return {"file_path": fields["file_id"], "file_size": size}
            case "editMessageText":
                self.messages[fields["message_id"]].fields |= {"entities": []} | fields
            case "editMessageReplyMarkup":
                self.messages[fields["message_id"]].fields.pop("reply_markup", None)
            case "deleteMessage":
                del self.messages[fields["message_id"]]
        return True
