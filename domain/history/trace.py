"""A run in brief, for a chat."""

from collections.abc import Sequence

from tamago.domain.agent.model import AskModel
from tamago.domain.chat.commands import RunCommand
from tamago.domain.engine.events import Effect, Entry
from tamago.domain.engine.run_state import RunState
from tamago.domain.history.describing import summary
from tamago.domain.history.steps import NumberedStep, steps_of, totals
from tamago.domain.text import counted
from tamago.domain.tools import CallTool, ToolReturned

MOST_STEPS = 40


def trace(entries: Sequence[Entry]) -> str:
    run, ended = entries[0].stream, RunState.of(entries).ended
    steps = [step for step in steps_of(entries) if _is_slow(step)]
    lines = [f"{step.number} {step.address} {_outcome(step)}" for step in steps[-MOST_STEPS:]]
    if len(steps) > MOST_STEPS:
        lines.insert(0, f"({counted(len(steps) - MOST_STEPS, 'earlier step')})")
    status = ended.status if ended else "not finished"
    # No line starts with a backtick, so none can close the fence.
    listing = "\n".join(["```", f"> {summary(entries[0].event)}", *lines, "```"])
    return (
        f"Run `{run}`: {status}, {totals(entries)}\n{listing}\n"
        f"`tamago runs show {run} --llm` prints its requests."
    )


def _outcome(step: NumberedStep) -> str:
    match step.intent, step.result:
        # What tools and commands return may quote a third run, where `forget` would not find it.
        case CallTool() as call, ToolReturned(ok=ok):
            return summary(call) + ("" if ok else " (failed)")
        case RunCommand() as command, _:
            return summary(command)
        case AskModel(), result if result:
            return summary(result)
    return step.summary()


def _is_slow(step: NumberedStep) -> bool:
    return isinstance(step.intent, Effect) and step.intent.mode != "read"
