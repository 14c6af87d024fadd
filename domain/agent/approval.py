"""Asks the owner before a risky tool call."""

from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.setup import Setup
from tamago.domain.engine.flow import Flow
from tamago.domain.tools import APPROVAL_CHOICES, AssessRisk, CallTool, PermissionGranted


async def refusal(flow: Flow, setup: Setup, call: CallTool, workspace: str) -> str | None:
    """Gives what to tell the model if the call may not run, or else None."""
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
