"""Using a tool: approval first, then the call."""

from typing import Literal

from tamago.domain.agent.messages import Image, ToolSpec
from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.setup import Setup
from tamago.domain.engine.events import Effect, Event, Note
from tamago.domain.engine.flow import Flow
from tamago.domain.values import Value

APPROVAL_CHOICES = ("once", "conversation", "always", "no")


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


async def refusal(flow: Flow, setup: Setup, call: CallTool, workspace: str) -> str | None:
    """What to tell the model if the call may not run. Asks the owner when it is risky."""
    risk = (await flow.perform(AssessRisk(call=call))).risk
    if risk is None:
        return None
    question = f"May I {risk.action}?\n{risk.subject}"
    answer = (await flow.perform(AskPerson(question=question, choices=APPROVAL_CHOICES))).text
    match answer:
        case None:
            return setup.say("nobody-to-ask")
        case "once":
            return None
        case "conversation" | "always":
            flow.note(PermissionGranted(risk=risk, extent=answer, workspace=workspace))
            return None
        case _:
            return setup.say("declined")
