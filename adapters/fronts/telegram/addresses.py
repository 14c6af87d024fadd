"""Telegram's numbers as the chat core's strings, and back."""

import re
from typing import NamedTuple

NAME = "telegram"

_ADDRESS = re.compile(r"telegram/chat/(-?[0-9]{1,18})(?:/topic/([0-9]{1,18}))?")


class Address(NamedTuple):
    """A chat, or a topic in one. Groups have numbers below zero."""

    chat: int
    topic: int = 0

    def __str__(self) -> str:
        return f"{NAME}/chat/{self.chat}" + (f"/topic/{self.topic}" if self.topic else "")


def parsed(address: str) -> Address:
    """Reads an address. For any other text it gives chat 0, which does not exist."""
    match = _ADDRESS.fullmatch(address)
    return Address(int(match[1]), int(match[2] or 0)) if match else Address(0)


def user(number: int) -> str:
    return f"{NAME}:{int(number)}"


def message_id(bot: int, chat: int, number: int) -> str:
    return f"{bot}:{int(chat)}:{int(number)}"


def message_number(id_: str) -> int:
    return int(id_.rpartition(":")[2])
