"""The port between the chat core and a service through which people chat.

A front names a chat by its address. That is the chat's channel, until the chat moves.
"""

import logging
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import Running
from tamago.application.ports import Clock
from tamago.domain.chat.events import ChatMoved
from tamago.domain.chat.incoming import Incoming, Passage
from tamago.domain.chat.styled import Styled
from tamago.domain.engine.events import Event
from tamago.domain.errors import Failed, TamagoError
from tamago.domain.history.edges import Arrival

Rate = tuple[int, float]
"""At most so many messages in so many seconds."""

Fault = Literal["limited", "unsent", "unknown", "rejected", "forbidden", "moved", "denied"]
"""After `unknown` the call may have taken effect. After any other it has not.

`rejected` blames the message, `forbidden` the chat, and `denied` the credentials or the server.
"""

logger = logging.getLogger(__name__)


class FrontError(Failed):
    """A call to a service failed. `limited` comes with `retry_after`, and `moved` with `to`."""

    def __init__(self, fault: Fault, message: str, retry_after: float = 0, to: str = "") -> None:
        super().__init__(message)
        self.fault, self.retry_after, self.to = fault, retry_after, to


@contextmanager
def unless_refused() -> Iterator[None]:
    """Goes on after a call that can never work, so that one chat does not hold up the rest."""
    try:
        yield
    except FrontError as error:
        if error.fault not in ("rejected", "forbidden"):
            raise
        logger.warning("%s", error)


@contextmanager
def despite_failure() -> Iterator[None]:
    """Goes on after a failed call that is made again anyway, and that no message waits for."""
    try:
        yield
    except FrontError as error:
        logger.warning("%s", error)


@contextmanager
def skipping_malformed(update: object) -> Iterator[None]:
    """Goes on after an update that cannot be read, and logs none of its words."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        logger.warning("Skipped update %s, which is malformed: %s", update, type(error).__name__)


@dataclass(frozen=True)
class Limits:
    """What a front can do. The core keeps within it."""

    length: int = sys.maxsize // 2
    """The UTF-16 units in one message, less about 100 for the mark on a repeat."""
    spans: int = sys.maxsize
    upload: int = 0
    """The bytes in one file. With none, the model is not offered `send_file`."""
    chat_rate: Rate | None = None
    group_rate: Rate | None = None
    overall_rate: Rate | None = None
    buttons: bool = False
    reactions: bool = False
    """With neither, an approval is typed, and holds up the chat's other messages."""
    drafts: bool = False
    edits: bool = False
    """With either, a reply is shown while it is written."""
    tombstones: bool = False
    """Whether a deleted message leaves a mark. A preview is then edited where it can be."""
    idempotent: bool = False
    """Whether a send that repeats its `key` makes no second message."""
    attended: bool = False
    """Whether the person sits at this process. Each message is then a turn at once, and the
    front's `view` shows the turn's questions and result, which do not go through the outbox."""
    gathers: bool = True
    """Whether a message waits a moment for others that belong with it."""
    reads_log: bool = False
    """Whether the chat is shown straight from the log, which then keeps the files sent to it."""


@dataclass(frozen=True)
class Reply:
    """The message replied to. `own` is Tamago's, and an `excerpt` a part that the sender picked."""

    id: str
    sender: str
    own: bool
    quote: Passage
    excerpt: bool = False
    key: str = ""
    """The `Outgoing.key` of an own message, if the front can tell it. No receipt is then needed."""


@dataclass(frozen=True)
class Said:
    address: str
    message: Incoming
    reply: Reply | None = None
    edited: bool = False
    arrival: Callable[[bool], Arrival] | None = field(default=None, compare=False)
    """Gives the raw update, with the words of the message replied to only if it is given True."""
    beside: Sequence[Event] = ()
    """What is stored with the message, in its stream, such as files that no service holds."""


@dataclass(frozen=True)
class Pressed:
    """A button was pressed on the message `id`. `token` is for the front to acknowledge it by."""

    address: str
    sender: str
    data: str
    id: str = ""
    token: str = ""


@dataclass(frozen=True)
class Reacted:
    """Someone has put a yes or a no on a message. `address` is where that message stands."""

    address: str
    sender: str
    on: Reply
    agrees: bool


@dataclass(frozen=True)
class Update:
    """What a service reports. `key` is the same each time that it is delivered."""

    key: str
    content: Said | Pressed | Reacted | ChatMoved | None


@dataclass(frozen=True)
class Outgoing:
    """One message to send. `buttons` maps each label to the data that a press brings back."""

    key: str
    text: Styled
    reply_to: str = ""
    buttons: Mapping[str, str] | None = None
    invites_reply: bool = False
    quiet: bool = False


class Receiver(Protocol):
    """The core's side of the port."""

    clock: Clock
    commands: Collection[str]
    """The names of the chat commands."""

    async def receive(self, updates: Sequence[Update]) -> None:
        """Returns once the updates are durable. Raises UsageError for a text too long for a run."""

    async def pairing_code(self) -> str | None:
        """A new code that makes whoever sends `,start CODE` the owner, if the front has none."""

    async def welcomes(self, user: str, *, to_pair: bool = False) -> bool:
        """Whether a user is admitted or, `to_pair`, may hold a code that would admit them."""


class Front(ABC):
    """A service's adapter. Each call is one attempt, and raises FrontError with no secret in it.

    Every process makes every front, so a front connects only when it is first called.
    """

    name: str
    limits = Limits()
    owners_setting = "the settings"
    host_chat = ""
    """What its channels lie below, if only the host's user can reach them. They share the
    terminal's memory."""

    @abstractmethod
    async def listen(self, reception: Receiver) -> None:
        """Gives updates to the reception for ever, and confirms each only once that returns."""

    @abstractmethod
    async def send(self, address: str, message: Outgoing) -> str:
        """Sends a message, and gives its id."""

    @property
    def scope(self) -> str:
        """Of the fronts with one scope, only one at a time delivers, in whichever process."""
        return self.name

    @property
    def owners(self) -> Collection[str]:
        """The users whom the setting `owners_setting` makes owners."""
        return ()

    @property
    def waits_out_outages(self) -> bool:
        """Whether a turn waits for a model that is down. A script would rather have the error."""
        return True

    def serves(self, channel: str) -> bool:
        return channel.startswith(f"{self.name}/")

    def is_group(self, address: str) -> bool:
        return False

    def chat_of(self, address: str) -> str:
        """The chat that an address belongs to, if it is a thread's. It begins the address."""
        return address

    def user_id(self, typed: str) -> str | None:
        """The sender that an owner means by `,allow TYPED`, if it can be one of this front's."""
        return None

    def private_chats(self, user: str) -> Sequence[str]:
        """Every private chat that a user has had, the best one to write to first."""
        return ()

    async def accept(self, said: Said) -> None:
        """An admitted user's message is about to be stored."""
        return

    async def invitation(self, code: str) -> str:
        """What a stranger opens, or is told to send, to be admitted with this code."""
        return f"They send me `,start {code}`."

    def render(self, markdown: str) -> Styled:
        return Styled(markdown)

    def view(self, running: Running) -> Audience | None:
        """What shows a run as it goes, in place of typing, drafts and edits."""
        return None

    def inbox_changed(self) -> None:
        """Messages have left the inbox."""
        return

    def report(self, error: BaseException) -> None:
        """Work in the background has failed. What it left undone is still in the log."""
        level = logging.DEBUG if isinstance(error, FrontError) else logging.ERROR
        logger.log(level, "%s", error, exc_info=None if isinstance(error, TamagoError) else error)

    async def typing(self, address: str) -> None:
        return

    async def acknowledge(self, pressed: Pressed, text: str, *, close: bool) -> None:
        """Tells the user what came of a press. To `close` takes the buttons away."""
        return

    # The core calls these only where the limits, or an attachment, say that the front has them.

    async def draft(self, address: str, run: str, text: Styled) -> None:
        raise NotImplementedError

    async def edit(self, address: str, id_: str, text: Styled) -> None:
        raise NotImplementedError

    async def delete(self, address: str, id_: str) -> None:
        raise NotImplementedError

    async def upload(self, address: str, name: str, data: bytes, caption: str) -> str:
        raise NotImplementedError

    async def download(self, file_id: str) -> bytes:
        raise NotImplementedError
