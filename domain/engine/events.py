"""What every event and effect is, and the events that any run can hold."""

from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Generic, Literal, TypeVar

from tamago.domain.errors import Failed, Stopped
from tamago.domain.values import Value

Status = Literal["running", "parked", "finished", "limited", "stopped", "failed"]

ApprovalMode = Literal["auto", "ask", "off"]


class Event(Value):
    """A fact. Its topic is its stored name and version, such as `model.answered/1`."""

    topic: ClassVar[str]

    kept: ClassVar[bool] = False
    """Outlasts `forget`: it holds nothing that anyone said, and losing it would undo a decision."""


R_co = TypeVar("R_co", bound=Event, covariant=True)


class Effect(Event, Generic[R_co]):
    """What a workflow asks of the world. Recorded, it is the intent that precedes the result.

    Its mode says what is recorded, and what becomes of it after a crash:

    - `read`: local and instant. It shares its result's commit, and is left out if it is `plain`.
    - `call`: slow but harmless. An unfinished one is repeated.
    - `act`: changes the world. An unfinished one is never repeated.
    - `wait`: needs a person, or a model that is down. The run is parked meanwhile.
    """

    step: ClassVar[str]
    """Its word in an address: `model` gives `model[1]`, `model[2]` and so on."""

    mode: ClassVar[Literal["read", "call", "act", "wait"]]

    @property
    def repeatable(self) -> bool:
        return self.mode != "act"

    def outcome_unknown(self) -> "StepInterrupted":
        """Gives what stands for the result when a crash cut this action short."""
        return StepInterrupted(cause="unknown")

    @property
    def plain(self) -> bool:
        """Tells whether this is a read with every field at its default, which asks nothing special.

        A read with no fields is always plain, so its class needs no topic.
        """
        declared = type(self).model_fields
        return self.mode == "read" and all(
            value == declared[name].default for name, value in vars(self).items()
        )


class Note(Event):
    """A fact that a workflow states itself. Replay compares it as it does a request."""

    step: ClassVar[str]


class RunStarted(Event):
    """The first event of a run. Each workflow has its own subclass and topic."""

    workflow: ClassVar[str]

    ordered: ClassVar[bool] = True
    """Whether the run waits for the earlier runs of its channel."""

    input: str
    workspace: str = ""
    approval: ApprovalMode = "ask"
    guest: bool = False
    deliver: bool = False
    """Whether the result is owed to the channel's chat, and not just to whoever started it."""
    patient: bool = False
    """Whether it waits for a model that is down, where any other run fails."""
    overtakes: bool = False
    """Whether this run of an `ordered` workflow goes ahead while another holds the channel."""
    retold: bool = False
    """Whether its input comes from a record. Nobody has just typed a `,bash` in it, so it asks."""
    functions: tuple[str, ...] = ()
    """The tools that exist only in the program that started the run."""
    version: int = 1
    """The version of the workflows, which the runner fills in."""

    @property
    def label(self) -> str:
        """The kind of run, as listings show it."""
        return self.workflow

    @property
    def title(self) -> str:
        """What the run is about, as listings show it."""
        return self.input

    @property
    def started_by(self) -> str:
        """The run whose model wrote this one's input, if any. The guards follow it."""
        return ""

    @property
    def unprompted(self) -> bool:
        """Whether nobody has just asked for a reply, so that the run may end in silence."""
        return False

    @property
    def in_background(self) -> bool:
        """Whether it works beside its chat, which shows only its questions and never waits."""
        return False


class RunResumed(Event):
    """A new owner took over. Picking up a parked run is not `counted` against the limit."""

    topic = "run.resumed/1"
    counted: bool = True


class RunForked(Event):
    """The steps before this event were copied from another run."""

    topic = "run.forked/1"
    kept = True
    origin: str
    at: str


class RunEnded(Event):
    """A workflow's result. An `abandoned` run was ended by the runner, not by its workflow.

    `key` is what an agent passed to `finish`, or the model's fault that failed a turn.
    """

    topic = "run.ended/1"
    status: Status = "finished"
    output: str = ""
    key: str = ""
    abandoned: bool = False
    said_already: int | None = None
    """If set, so many characters of the output need no sending: a repeated remark, or silence."""

    @classmethod
    def by(cls, error: Stopped | Failed) -> "RunEnded":
        if isinstance(error, Stopped):
            return cls(status="stopped", output="Stopped.")
        return cls(status="failed", output=str(error))

    @property
    def unsent(self) -> str | None:
        """Gives what the user is still to be sent, or None if no message is owed."""
        if self.said_already is None:
            return self.output
        return self.output[self.said_already :].strip() or None

    @property
    def succeeded(self) -> bool:
        return self.status in ("finished", "limited")


class StepInterrupted(Event):
    """Stands for the result of a step that has none."""

    topic = "step.interrupted/1"
    cause: Literal["stopped", "unknown", "failed"]
    detail: str = ""
    raised_at: str = ""
    """The file and line of the bug that failed the step, if one did."""


class Forgotten(Event):
    """Stands where an event was erased, or one that quoted erased content."""

    topic = "event.forgotten/1"


class RunForgotten(Forgotten):
    """Stands where a run's first event was erased, so that the run is still listed."""

    topic = "run.forgotten/1"


UNKNOWN_CHANNEL = "unknown"
"""The channel of a lost event whose own can no longer be told. It may have been any."""


class Lost(Forgotten):
    """Stands where a damaged event was cut out. `was` is its topic, where that is known.

    It may have taken a message or withdrawn a right, so projections fold it the cautious way.
    """

    topic = "event.lost/1"
    was: str = ""

    def may_be(self, *kinds: type[Event]) -> bool:
        return not self.was or any(kind.topic == self.was for kind in kinds)


class RunLost(Lost, RunForgotten):
    """Stands where a run's damaged first event was cut out."""

    topic = "run.lost/1"


class Damaged(Lost):
    """Stands, on reading, for an event whose row or content is damaged. It is never stored."""


class RunDamaged(Damaged, RunLost):
    """Stands for a run's damaged first event, so that the run is still listed."""


def milliseconds(time: datetime) -> int:
    """Gives the milliseconds since 1970, which is how times are stored."""
    return round(time.timestamp() * 1000)


@dataclass(frozen=True, slots=True)
class Entry:
    """An event at its place in the log. A run's stream is named by the run's id."""

    stream: str
    version: int
    channel: str
    at: datetime
    address: str
    event: Event
    position: int = 0
    """Its place in the whole log, once it is stored."""
