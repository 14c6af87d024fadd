"""What the engine needs from the outside."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

from tamago.domain.agent.messages import Answer, Request
from tamago.domain.engine.events import Entry, Event

T = TypeVar("T")


class Clock(Protocol):
    def now(self) -> datetime:
        """In UTC, to the millisecond."""

    def new_id(self) -> str:
        """Unique, and sorting after every id made before."""

    async def sleep(self, seconds: float) -> None: ...


class Duplicate(Exception):
    """The stream already has an event at that version."""


class EventLog(Protocol):
    """Blocking. Every method raises StoreError when the file fails it."""

    def append(self, entries: Sequence[Entry]) -> None:
        """Stores all or none, durably. Raises Duplicate."""

    def stream(self, name: str) -> list[Entry]: ...

    def head(self) -> int:
        """The position of the last event."""

    def between(self, after: int, upto: int, kinds: Collection[type[Event]]) -> list[Entry]:
        """The events of these classes and their subclasses, in log order."""

    def at(self, positions: Collection[int]) -> list[Entry]: ...


class Busy(Exception):
    """Work that was wanted at once would have to wait. What it had not committed is undone."""


class Views(Protocol):
    """The projections as a whole."""

    def keep_up(self) -> None:
        """Brings the public ones up to date. The rest may trail a little until they are read."""

    def at_once(self, work: Callable[[], T]) -> T:
        """Raises Busy where the work would wait for a lock, or have much to catch up on."""


class Lock(Protocol):
    def release(self, *, for_good: bool = False) -> None:
        """`for_good` says that nobody will need this lock again."""


class Locks(Protocol):
    def claim(self, name: str) -> Lock | None:
        """None while another holds it. A lock dies with its process."""


class Provider(Protocol):
    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Answer:
        """One attempt, passing text to `on_text` as it arrives. Raises ModelError."""


@dataclass(frozen=True)
class Exited:
    """`output` is redacted and within the output limit. `status` is None after a timeout."""

    output: str
    status: int | None = 0


class Shell(Protocol):
    async def run(self, command: str, *, cwd: str) -> Exited:
        """Cancelling it ends the command's whole process group."""
