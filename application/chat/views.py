"""What the chat core reads from the projections. Every method blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tamago.domain.chat.incoming import Incoming
from tamago.domain.engine.events import Event, RunStarted


class Waiting(NamedTuple):
    channel: str
    message: Incoming


class KnownMessage(NamedTuple):
    """A message in a chat. `question` is its key in the outbox, if Tamago asked it."""

    run: str
    question: str = ""
    received: Incoming | None = None
    channel: str = ""


@dataclass(frozen=True)
class Delivery:
    """An item of the outbox. `sent` parts are out, and the next may be too if it is `unsure`."""

    key: str
    channel: str
    run: str
    started: RunStarted | None
    content: Event | None
    sent: int
    unsure: bool
    preview: str
    answer: str | None
    preview_key: str = ""
    """That of the run's preview, if it was sent to an idempotent front and has no receipt."""


class UnfinishedRun(NamedTuple):
    id: str
    channel: str
    title: str
    parked: bool
    started: RunStarted


class InboxView(Protocol):
    def waiting(self) -> list[Waiting]:
        """The messages that no run has taken, oldest first."""

    def message(self, id_: str) -> KnownMessage | None: ...

    def last_mention(self, channel: str) -> Incoming | None: ...

    def moves(self) -> dict[str, str]:
        """From the old address of each chat that has moved to its new one."""


class OutboxView(Protocol):
    def due(self) -> Sequence[tuple[str, str]]:
        """The channel and the run of each item that is ready to be sent."""

    def owed(self) -> Sequence[str]:
        """The channels of those items. A terminal that stays closed may be owed thousands."""

    def next_in(self, channel: str, *, questions: bool = True) -> Delivery | None: ...

    def item(self, key: str) -> Delivery | None: ...

    def question(self, run: str, address: str) -> Delivery | None: ...

    def questions_in(self, channel: str) -> list[Delivery]: ...
