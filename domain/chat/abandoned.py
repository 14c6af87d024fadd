"""What a chat remembers of a turn that the runner had to give up."""

from tamago.domain.agent.tool_use import describe
from tamago.domain.engine.events import RunEnded
from tamago.domain.engine.run_state import RunState
from tamago.domain.memory.records import Recalled, TurnRemembered
from tamago.domain.tools import CallTool, ToolReturned


def memory_of(state: RunState, ended: RunEnded) -> TurnRemembered | None:
    """Gives the memory record that an abandoned turn owes, so that the next knows what ran."""
    steps = state.steps.values()
    recalled = next((step.result for step in steps if isinstance(step.result, Recalled)), None)
    remembered = any(isinstance(step.intent, TurnRemembered) for step in steps)
    if state.started is None or recalled is None or remembered or state.forgotten:
        return None
    if state.started.in_background:
        return None
    actions = tuple(
        describe(step.intent.name, step.intent.arguments) + _outcome(step.result)
        for step in steps
        if isinstance(step.intent, CallTool)
    )
    return TurnRemembered(
        input=state.started.input, output=ended.output, parents=recalled.parents, actions=actions
    )


def _outcome(result: object) -> str:
    if isinstance(result, ToolReturned):
        return "" if result.ok else " (failed)"
    return " (outcome unknown)"
