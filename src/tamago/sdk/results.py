"""What an SDK call gives back."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tamago.application.engine.runner import Running
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.agent.options import CheckOutput
from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.spending import spent_in
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.engine.events import Entry, RunEnded, Status, StepInterrupted
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import TamagoError
from tamago.domain.messages import Usage
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.tree import final_value
from tamago.domain.tools import CallTool, ToolReturned
from tamago.sdk.caller import Caller


class RunFailed(TamagoError):
    """A run failed or was stopped. `tamago runs show RUN_ID` has the details."""

    def __init__(self, message: str, run_id: str = "") -> None:
        super().__init__(message)
        self.run_id = run_id


@dataclass(frozen=True)
class Call:
    """A tool call that was made. `result` says why if it failed, and is empty if it was cut off."""

    name: str
    arguments: dict[str, Any]
    result: str
    ok: bool


@dataclass(frozen=True)
class Result:
    """A run's outcome. It is `limited` if its steps ran out, and `parked` if it awaits a person.

    `key` and `value` are what an agent passed to `finish`. In `text`, notices may follow the value.
    """

    text: str
    run_id: str
    status: Status = "finished"
    key: str = ""
    value: str = ""
    question: str | None = field(default=None, compare=False)
    """What a parked run asks. `resume(run_id, answer=…)` answers it."""
    calls: tuple[Call, ...] = field(default=(), compare=False)
    usage: Usage = field(default=Usage(), compare=False)
    """The tokens of the whole run so far."""
    cost: float | None = field(default=None, compare=False)
    """In US dollars, or None if a model's price is not known."""
    output: Any = field(default=None, compare=False)
    """The answer as the type that the call asked for."""


async def result_of(running: Running) -> Result:
    """Waits for a run. Cancelling this stops it, so that nothing resumes what nobody wants."""
    try:
        ended = await asyncio.shield(running.ended)
    except asyncio.CancelledError:
        running.run.stop()
        await asyncio.wait([running.ended])
        raise
    entries, caller, output = running.run.entries, running.run.audience, None
    if isinstance(caller, Caller) and caller.failure:
        raise RunFailed(str(caller.failure), running.run.id) from caller.failure.error
    if ended.status in ("failed", "stopped"):
        raise RunFailed(ended.output, running.run.id)
    offered = [entry.event.text for entry in entries if isinstance(entry.event, CheckOutput)]
    if offered and ended.status == "finished" and isinstance(caller, Caller):
        output = caller.read_output(offered[-1])
    return summed_up(entries, ended, output)


def summed_up(entries: Sequence[Entry], ended: RunEnded, output: object = None) -> Result:
    state, value = RunState.of(entries), ended.output
    if isinstance(state.started, TaskStarted):
        value = final_value(entries) if ended.status == "finished" else ""
    steps = [step for step in state.steps.values() if not step.inherited]
    answers = [step.result for step in steps if isinstance(step.result, ModelAnswered)]
    tokens = {n: sum(getattr(a.answer.usage, n) for a in answers) for n in Usage.model_fields}
    priced = all(answer.cost is not None or answer.local for answer in answers)
    waiting = open_question(state) if ended.status == "parked" else None
    return Result(
        *(ended.output, entries[0].stream, ended.status, ended.key, value),
        question=waiting[1].question if waiting else None,
        calls=tuple(_call(s.intent, s.result) for s in steps if isinstance(s.intent, CallTool)),
        usage=Usage(**tokens),
        cost=spent_in(entries).dollars if priced else None,
        output=output,
    )


def open_question(state: RunState) -> tuple[str, AskPerson] | None:
    """Gives the first question that has no answer, with its address."""
    asked = ((at, step.intent) for at, step in state.steps.items() if step.result is None)
    return next(((at, each) for at, each in asked if isinstance(each, AskPerson)), None)


def _call(call: CallTool, result: object) -> Call:
    arguments = arguments_in(call.arguments)
    match result:
        case ToolReturned():
            return Call(call.name, arguments, result.text, result.ok)
        case StepInterrupted(cause="failed"):
            return Call(call.name, arguments, result.detail, ok=False)
    return Call(call.name, arguments, "", ok=False)
