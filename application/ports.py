"""What the engine needs from the outside."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol, TypeVar

from tamago.domain.confinement import Reach
from tamago.domain.engine.events import Entry, Event
from tamago.domain.messages import Answer, Request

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
    """The stored events. Every method blocks, and raises StoreError if the file fails it."""

    def append(self, entries: Sequence[Entry]) -> None:
        """Stores all or none, durably. Raises Duplicate."""

    def stream(self, name: str) -> list[Entry]: ...

    def ends(self, name: str) -> list[Entry]:
        """A stream's first and last events, read without any of those between."""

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
        """Frees the lock. With `for_good`, nobody will need it again, and it is deleted."""

    def tally(self) -> int:
        """The number that this lock's holders last noted, even one that has died. At first, 0."""

    def note(self, tally: int) -> None: ...


class Locks(Protocol):
    def claim(self, name: str) -> Lock | None:
        """Takes a lock, or gives None while another holds it. A lock dies with its process."""

    def is_held(self, name: str) -> bool:
        """Looks at a lock without taking it, so that nobody's claim fails meanwhile."""


class Provider(Protocol):
    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Answer:
        """One attempt, passing text to `on_text` as it arrives. Raises ModelError."""


@dataclass(frozen=True)
class ShellCommand:
    """A command to run. `id` names it in every process. Nobody waits for a `background` one."""

    id: str
    text: str
    cwd: str
    timeout: float | None = None
    background: bool = False
    reach: Reach = "host"
    workspace: str = ""
    """What the command is confined to, unless its reach is the host."""


@dataclass(frozen=True)
class Exited:
    """How a command ended. `output` is redacted and within the output limit."""

    output: str
    status: int | None = 0
    """None after a timeout or an interruption."""
    interruption: Literal["stopped", "lost"] | None = None
    """A command is `lost` if it left no ending, as when the machine restarted."""
    timeout: float | None = None
    """The seconds after which it timed out."""
    cut_at: int | None = None
    """The offset from which `output` leaves something out."""
    reach: Reach = "host"


@dataclass(frozen=True)
class OutputPage:
    """Part of a command's output. `end` is the offset to read on from, of `size` bytes so far."""

    text: str
    end: int
    size: int


class Shell(Protocol):
    """Runs commands, each of which outlives the process that started it."""

    def announce(self, command_id: str) -> None:
        """Notes that a command has not begun. Call it before the command's intent is saved."""

    async def reclaim(self, command_id: str) -> bool:
        """Whether an announced command is proven never to have begun. If so, it may be started."""

    async def start(self, command: ShellCommand) -> None:
        """Starts a command. Raises Failed if nothing ran."""

    async def wait(self, command_id: str) -> Exited:
        """Waits for a command that any process started. Cancelling this leaves it running."""

    def running(self, command_id: str) -> bool: ...

    async def stop(self, command_id: str) -> Exited:
        """Ends the command and every process that it started. One that had ended says how."""

    def read(self, command_id: str, offset: int | None) -> OutputPage | None:
        """A page of the output, or with no offset its start and end. None if it is not kept."""

    def kept(self) -> list[str]:
        """The ids of the commands of which anything is kept."""

    def prune(self, command_ids: Collection[str]) -> None:
        """Drops what is old or of no more use among these, whose results are all in the log."""

    def erase(self, command_id: str) -> None:
        """Drops all that is kept of a command, and ends it if it is running."""


SideEraser = Callable[[Collection[str], Collection[str]], None]
"""Erases what is kept beside the log, given the streams that are forgotten and those that quote."""
