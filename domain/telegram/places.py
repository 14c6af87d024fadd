"""Between chats and channels: `telegram/chat/<id>`, with `/topic/<id>` below it."""

import re
from typing import NamedTuple

ROOT = "telegram"
"""The channel of what belongs to no chat, such as who may talk to the bot."""

_CHANNEL = re.compile(r"telegram/chat/(-?[0-9]{1,18})(?:/topic/([0-9]{1,18}))?")


class Place(NamedTuple):
    chat: int
    topic: int = 0

    @property
    def private(self) -> bool:
        return self.chat > 0

    @property
    def channel(self) -> str:
        return f"{ROOT}/chat/{self.chat}" + (f"/topic/{self.topic}" if self.topic else "")


def place_of(channel: str) -> Place | None:
    match = _CHANNEL.fullmatch(channel)
    return Place(int(match[1]), int(match[2] or 0)) if match else None
