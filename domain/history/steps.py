"""A run's steps, numbered and timed as people see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tamago.domain.agent.model import ModelAnswered
from tamago.domain.agent.spending import spent_in
from tamago.domain.engine.events import Damaged, Effect, Entry, Event, Forgotten, RunForked
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import UsageError
from tamago.domain.history.describing import summary
from tamago.domain.text import brief, counted


@dataclass(frozen=True)
class NumberedStep:
    """A step with its number in the run.

    An `inherited` one was copied from the run that this one was forked from.
    """

    number: int
    address: str
    intent: Event | None
    result: Event | None
    inherited: bool
    at: datetime
    seconds: float

    @property
    def events(self) -> list[Event]:
        return [event for event in (self.intent, self.result) if event is not None]

    @property
    def open(self) -> bool:
        return isinstance(self.intent, Effect) and self.result is None

    def summary(self, limit: int = 60) -> str:
        read = isinstance(self.intent, Effect) and self.intent.mode == "read" and self.result
        parts = [summary(event, limit) for event in self.events[1 if read else 0 :]]
        return " → ".join([*parts, "(no result)"] if self.open else parts)


def steps_of(entries: Sequence[Entry]) -> list[NumberedStep]:
    """Gives a run's steps in the order that they began."""
    began = {entry.address: entry.at for entry in reversed(entries)}
    ended = {entry.address: entry.at for entry in entries}
    # RunState passes over what was forgotten, which should still be seen in its place.
    erased = {e.address: e.event for e in entries if isinstance(e.event, Forgotten)}
    recorded = RunState.of(entries).steps
    steps = []
    for number, address in enumerate(filter(None, ended), 1):
        step = recorded.get(address)
        intent, result = (step.intent, step.result) if step else (None, None)
        if address in erased:
            intent, result = (erased[address], result) if result else (intent, erased[address])
        seconds = (ended[address] - began[address]).total_seconds()
        inherited = bool(step and step.inherited)
        steps.append(
            NumberedStep(number, address, intent, result, inherited, began[address], seconds)
        )
    return steps


def find_step(steps: Sequence[NumberedStep], name: str) -> NumberedStep:
    """Finds a step by its address or its number."""
    for step in steps:
        if name.strip() in (step.address, str(step.number)):
            return step
    raise UsageError(
        f"The run has no step {brief(name)!r}. Give an address such as 'model[1]', or a number "
        f"from 1 to {len(steps)}; `tamago runs show` lists them."
    )


def loss(entries: Sequence[Entry]) -> str:
    """Says what `forget` took from a run that holds tombstones."""
    if any(isinstance(entry.event, Damaged) for entry in entries):
        return "it is damaged, and `tamago repair` mends or cuts out the damage"
    whole = isinstance(entries[0].event, Forgotten)
    return "it was erased" if whole else "its requests quoted text that was erased"


def totals(entries: Sequence[Entry]) -> str:
    """Sums up a run, as in `2.1 s, 2 model calls, 1,800 tokens in, 40 out, $0.0031`.

    The steps that a fork copied are not counted.
    """
    forks = (e.version for e in entries if isinstance(e.event, RunForked))
    entries = entries[next(forks, 1) - 1 :]
    answers = [entry.event for entry in entries if isinstance(entry.event, ModelAnswered)]
    parts = [f"{(entries[-1].at - entries[0].at).total_seconds():,.1f} s"]
    parts.append(counted(len(answers), "model call"))
    usages = [each.answer.usage for each in answers]
    if taken := sum(usage.input for usage in usages):
        parts.append(f"{counted(taken, 'token')} in, {sum(u.output for u in usages):,} out")
    if cost := spent_in(entries).dollars:
        parts.append(f"${cost:.4f}")
    return ", ".join(parts)
