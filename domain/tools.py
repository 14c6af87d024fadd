"""What a tool is to a model, and the events of approving and calling one."""

from typing import Literal

from tamago.domain.confinement import Reach
from tamago.domain.engine.events import Effect, Event, Note
from tamago.domain.values import Value

APPROVAL_CHOICES = ("once", "conversation", "always", "no")

ActKind = Literal["risky", "instructions", "offline", "network", "remote", "fetch", "plant"]
"""What kind of act a call is, which decides when `auto` asks.

- `risky`: unless a grant covers it.
- `instructions`: every time. It changes what Tamago or the owner's programs will obey.
- `offline`: a command without the network. Only where it cannot be confined.
- `network`, `remote`: a command with the network, and a tool that runs other people's code. On a
  host they are risky; in the container they ask once the request holds outside text or output.
- `fetch`: the same, if the model composed the address, which is the subject's first line.
- `plant`: while the request holds outside text. It makes something that acts later or elsewhere.

`ask` asks for every kind but the last two.
"""


class Image(Value):
    mime: str
    data: bytes


class ToolSpec(Value):
    """A tool as a model sees it. `parameters` is a JSON Schema. A `repeatable` one only reads."""

    name: str
    description: str
    parameters: str = '{"type":"object","properties":{}}'
    repeatable: bool = False
    always_asks: bool = False
    """Whether a call needs a yes even with approvals off."""


class ToolReturned(Event):
    """A tool's result. `unlocks` are tools that the model may use from now on."""

    topic = "tool.returned/1"
    text: str
    ok: bool = True
    unlocks: tuple[ToolSpec, ...] = ()
    images: tuple[Image, ...] = ()
    lasting: tuple[str, ...] = ()
    """Lines for the user on what the call has made or changed that outlasts the conversation."""
    outside: bool = False
    """Whether the result shows a file that came from outside."""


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
    kind: ActKind = "risky"


class RiskAssessed(Event):
    """What the guards made of a call. With a `risk`, the owner is asked."""

    topic = "risk.assessed/1"
    risk: Risk | None = None
    preview: str = ""
    """What the call would do, such as a diff, where the subject does not show it."""
    reason: str = ""
    choices: tuple[str, ...] = APPROVAL_CHOICES
    holder: str = ""
    """The schedule or the run that takes the conversation's place in a grant."""
    reach: Reach = "host"
    """How far a command may reach. It is recorded, so a resumed run cannot widen it."""
    target: str = ""
    """The file to which a path led, so that the call can tell if it has been redirected."""
    granted: bool = False
    """Whether it would have needed a yes, had an earlier one not covered it."""
    composed: bool = False
    """Whether the call sends data in an address that the model composed."""


class AssessRisk(Effect[RiskAssessed]):
    topic = "risk.asked/1"
    step = "risk"
    mode = "read"
    call: CallTool


class PermissionGranted(Note):
    """A yes that outlasts its call.

    `always` allows the action on this very subject. `conversation` allows it on any, for the
    `holder` if there is one, and else until `,new` or an hour's silence.
    """

    topic = "permission.granted/1"
    step = "grant"
    risk: Risk
    extent: Literal["conversation", "always"]
    workspace: str
    holder: str = ""


class GrantRevoked(Event):
    """A grant has ended. It is named by its event, so no copy of its text is kept."""

    topic = "grant.revoked/1"
    kept = True
    run: str
    version: int
