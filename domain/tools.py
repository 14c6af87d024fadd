"""What a tool is to a model, and the events of approving and calling one."""

from typing import Literal

from tamago.domain.engine.events import Effect, Event, Note
from tamago.domain.values import Value

APPROVAL_CHOICES = ("once", "conversation", "always", "no")


class Image(Value):
    mime: str
    data: bytes


class ToolSpec(Value):
    """`parameters` is a JSON Schema as text. A `repeatable` tool only reads."""

    name: str
    description: str
    parameters: str = '{"type":"object","properties":{}}'
    repeatable: bool = False


class ToolReturned(Event):
    """A tool's result. `unlocks` are tools that the model may use from now on."""

    topic = "tool.returned/1"
    text: str
    ok: bool = True
    unlocks: tuple[ToolSpec, ...] = ()
    images: tuple[Image, ...] = ()


class CallTool(Effect[ToolReturned]):
    topic = "tool.called/1"
    step = "tool"
    mode = "act"
    name: str
    arguments: str
    only_reads: bool = False

    @property
    def repeatable(self) -> bool:
        return self.only_reads


class Risk(Value):
    """Why a call needs a yes: an `action` such as `run a command`, and its exact `subject`."""

    action: str
    subject: str


class RiskAssessed(Event):
    topic = "risk.assessed/1"
    risk: Risk | None = None


class AssessRisk(Effect[RiskAssessed]):
    topic = "risk.asked/1"
    step = "risk"
    mode = "read"
    call: CallTool


class PermissionGranted(Note):
    """`conversation` allows the action until `,new`; `always` allows it on this very subject."""

    topic = "permission.granted/1"
    step = "grant"
    risk: Risk
    extent: Literal["conversation", "always"]
    workspace: str
