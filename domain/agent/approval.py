"""Asks the owner before a risky tool call."""

from collections.abc import Sequence

from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.setup import Setup
from tamago.domain.engine.events import Entry
from tamago.domain.engine.flow import Flow
from tamago.domain.tools import AssessRisk, CallTool, PermissionGranted, Risk, RiskAssessed

YESES = ("once", "conversation", "schedule", "always")

USERS_OWN_CALL = "command[1]/tool[1]"
"""The address of the call that the user's `,bash` makes."""


async def refusal(flow: Flow, setup: Setup, call: CallTool, workspace: str) -> str | None:
    """Gives what to tell the model if the call may not run, or else None."""
    assessed = await flow.perform(AssessRisk(call=call))
    if (risk := assessed.risk) is None:
        return None
    asked = AskPerson(question=_question(risk, assessed), choices=assessed.choices)
    answer = (await flow.perform(asked)).text
    if answer not in YESES:
        return setup.say("nobody-to-ask" if answer is None else "declined")
    if answer != "once" and answer in assessed.choices:
        granted = PermissionGranted(
            risk=risk,
            extent="always" if answer == "always" else "conversation",
            workspace=workspace,
            holder="" if answer == "always" else assessed.holder,
        )
        flow.note(granted)
    return None


def assessment_of(entries: Sequence[Entry], address: str) -> RiskAssessed:
    """Finds what was decided for the call at an address. Each call has a place of its own.

    A call that was never assessed, such as the user's own, gets the defaults.
    """
    place = address.rpartition("/")[0]
    for entry in reversed(entries):
        if isinstance(entry.event, RiskAssessed) and entry.address.rpartition("/")[0] == place:
            return entry.event
    return RiskAssessed()


def _question(risk: Risk, assessed: RiskAssessed) -> str:
    question = f"May I {risk.action}?\n{risk.subject}"
    return "\n\n".join(filter(None, [question, assessed.preview, assessed.reason]))
