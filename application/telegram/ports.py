"""What the bot needs from Telegram and from its read models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from tamago.domain.engine.events import Entry
from tamago.domain.errors import Failed
from tamago.domain.telegram.events import ChatMoved
from tamago.domain.telegram.incoming import Incoming, Passage, Role
from tamago.domain.telegram.places import Place
from tamago.domain.telegram.styled import Styled

Fault = Literal["limited", "unsent", "unknown", "rejected", "forbidden", "moved", "denied"]
"""After `unknown` the call may have taken effect. After any other it has not.

`rejected` blames the message, `forbidden` the chat, and `denied` the token or the server.
"""


class BotError(Failed):
    """`number` is the seconds to wait when `limited`, and the chat's new id when `moved`."""

    def __init__(self, fault: Fault, message: str, number: float = 0) -> None:
        super().__init__(message)
        self.fault = fault
        self.number = number


@dataclass(frozen=True)
class Identity:
    id: int
    username: str
    hears_groups: bool


@dataclass(frozen=True)
class Reply:
    """The message replied to. An `excerpt` is a part of it that the sender picked."""

    number: int
    sender: int
    quote: Passage
    excerpt: bool


@dataclass(frozen=True)
class Said:
    message: Incoming
    topic: int = 0
    reply: Reply | None = None
    edited: bool = False


@dataclass(frozen=True)
class Pressed:
    query: str
    sender: int
    chat: int
    number: int
    data: str


@dataclass(frozen=True)
class Update:
    """`key` names its stream. What is of no use, or cannot be read, has no `content`."""

    number: int
    key: str
    content: Said | Pressed | ChatMoved | None


@dataclass(frozen=True)
class Extras:
    """`buttons` maps labels to callback data. `invites_reply` opens the user's reply box."""

    reply_to: int = 0
    buttons: Mapping[str, str] | None = None
    invites_reply: bool = False


class Bot(Protocol):
    """One attempt each. Every method raises BotError, whose text never holds the token."""

    id: int

    async def identify(self) -> Identity: ...

    async def drop_webhook(self) -> None:
        """Raises nothing: if a webhook stays, the next poll says so."""

    async def set_menu(self, menu: Mapping[str, str]) -> None: ...

    async def poll(self, offset: int | None) -> Sequence[Update]:
        """Confirms every update below `offset`, for good."""

    async def send(self, place: Place, text: Styled, extras: Extras) -> int: ...

    async def edit(self, chat: int, number: int, text: Styled) -> None: ...

    async def delete(self, chat: int, number: int) -> None: ...

    async def draft(self, place: Place, number: int, text: Styled) -> None: ...

    async def typing(self, place: Place) -> None: ...

    async def acknowledge(self, pressed: Pressed, text: str, *, close: bool) -> None: ...

    async def upload(self, place: Place, name: str, data: bytes, caption: str) -> int: ...

    async def download(self, file_id: str) -> bytes: ...


@dataclass(frozen=True)
class Known:
    """A message in a chat. `question` is its key in the outbox if the bot asked it."""

    run: str
    question: str
    received: Incoming | None


@dataclass(frozen=True)
class Owed:
    """A run's result or question. `sent` parts are out, and the next may be too if `unsure`."""

    key: str
    channel: str
    run: str
    start: Entry
    content: Entry | None
    sent: int
    unsure: bool
    preview: int
    answer: str | None


class Chats(Protocol):
    """Blocking."""

    def people(self) -> dict[int, Role]: ...

    def moves(self) -> dict[int, int]:
        """From each upgraded group's old id to its new one."""

    def message(self, bot: int, chat: int, number: int) -> Known | None: ...

    def last_mention(self, channel: str) -> Incoming | None: ...

    def waiting(self) -> list[tuple[str, Incoming]]:
        """The messages that no run has taken, oldest first, each with its channel."""


class Debts(Protocol):
    """Blocking."""

    def channels(self) -> list[str]:
        """Those that are owed something."""

    def unfinished(self) -> list[tuple[str, str]]:
        """Each run whose result will be owed, oldest first, with its channel."""

    def next_in(self, channel: str) -> Owed | None: ...

    def item(self, key: str) -> Owed | None: ...

    def question(self, run: str, address: str) -> Owed | None: ...
