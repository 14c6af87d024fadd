"""Ending a run that cannot go on from its record."""

from collections.abc import Collection

from tamago.domain.agent.tool_use import describe
from tamago.domain.engine.events import RunEnded
from tamago.domain.engine.run_state import RunState
from tamago.domain.engine.workflows import VERSION
from tamago.domain.memory.records import Recalled, TurnRemembered
from tamago.domain.text import brief
from tamago.domain.tools import CallTool, ToolReturned

MAX_RESUMES = 3


def obstacle(record: RunState, functions: Collection[str]) -> str | None:
    """Why a run must not go on, in a process that has these functions as tools."""
    started = record.started
    assert started is not None
    if record.forgotten:
        return "part of it was forgotten"
    if record.resumes > MAX_RESUMES:
        return f"it was interrupted again after {MAX_RESUMES} resumes"
    if started.version > VERSION:
        return "it began under a newer release"
    if missing := [name for name in started.functions if name not in functions]:
        return f"only its own program has the tools {', '.join(missing)}"
    return None


def abandoned(record: RunState, reason: str) -> RunEnded:
    assert record.started is not None
    output = (
        f"I could not finish “{brief(record.started.input)}”: {reason}. "
        "Nothing was run twice; the outcome of any step then under way is unknown."
    )
    return RunEnded(status="failed", output=output, abandoned=True)


def memory_of(record: RunState, ended: RunEnded) -> TurnRemembered | None:
    """The memory record that an abandoned turn still owes, so that the next knows what ran."""
    steps = record.steps.values()
    recalled = next((step.result for step in steps if isinstance(step.result, Recalled)), None)
    remembered = any(isinstance(step.intent, TurnRemembered) for step in steps)
    if record.started is None or recalled is None or remembered or record.forgotten:
        return None
    actions = tuple(
        describe(step.intent.name, step.intent.arguments) + _outcome(step.result)
        for step in steps
        if isinstance(step.intent, CallTool)
    )
    return TurnRemembered(
        input=record.started.input, output=ended.output, parents=recalled.parents, actions=actions
    )


def _outcome(result: object) -> str:
    if isinstance(result, ToolReturned):
        return "" if result.ok else " (failed)"
    return " (outcome unknown)"
