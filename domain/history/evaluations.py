"""What an evaluation records: for each past turn, what was done then and what is done today."""

import json
from collections.abc import Sequence
from typing import Literal

from tamago.domain.agent.model import AskModel, ModelAnswered
from tamago.domain.agent.tool_use import parse_arguments
from tamago.domain.chat.loop import Remarked
from tamago.domain.chat.summarizing import SummaryStarted
from tamago.domain.engine.events import Entry, Event, RunEnded, Status
from tamago.domain.engine.run_state import RunState
from tamago.domain.history.steps import steps_of
from tamago.domain.memory.records import MemoriesQuoted, Recalled
from tamago.domain.values import Value

EVALUATIONS = "eval"
"""The channel that holds the spend and the results of evaluations. It has no runs."""

Verdict = Literal["better", "same", "worse", "unclear"]


class Call(Value):
    """A tool call. Its `arguments` are JSON in one spelling, whichever model wrote them."""

    name: str
    arguments: str

    @classmethod
    def of(cls, name: str, written: str) -> "Call":
        if (parsed := parse_arguments(written)) is None:
            return cls(name=name, arguments=written)
        given = {key: value for key, value in parsed.items() if value is not None}
        return cls(name=name, arguments=json.dumps(given, sort_keys=True, ensure_ascii=False))


class Attempt(Value):
    """One way through a turn. `seconds` is the time that its models took.

    `cost` is in US dollars, and None if a model's price is unknown.
    """

    model: str = ""
    status: Status = "finished"
    calls: tuple[Call, ...] = ()
    replies: tuple[str, ...] = ()
    cost: float | None = None
    seconds: float = 0
    unrecorded: tuple[Call, ...] = ()
    """The calls that could only be answered with "not recorded"."""
    unmet: tuple[str, ...] = ()
    """The user's expectations that it does not meet."""
    verdict: Verdict | None = None
    """How a judge found it beside the recorded attempt, for this `reason`."""
    reason: str = ""

    def differences(self, other: "Attempt") -> list[str]:
        parts = ("calls", "replies", "status")
        return [part for part in parts if getattr(self, part) != getattr(other, part)]


class TurnEvaluated(Event):
    """A turn's result, in a stream of its own.

    `record` is the turn's run and `ids` are the runs that it was shown, so forgetting any of them
    erases this too.
    """

    topic = "turn.evaluated/1"
    evaluation: str
    title: str
    record: str
    ids: tuple[str, ...] = ()
    channel: str
    input: str
    recorded: Attempt
    attempts: tuple[Attempt, ...]
    notices: tuple[str, ...] = ()

    @property
    def differences(self) -> list[str]:
        found = (part for each in self.attempts for part in each.differences(self.recorded))
        return sorted(set(found))

    @property
    def noisy(self) -> bool:
        """Whether today's attempts differ among themselves."""
        return any(each.differences(self.attempts[0]) for each in self.attempts)

    @property
    def cost(self) -> float | None:
        """The mean cost of today's attempts."""
        total = sum_of([each.cost for each in self.attempts])
        return total and total / len(self.attempts)

    @property
    def seconds(self) -> float:
        return sum(each.seconds for each in self.attempts) / len(self.attempts)


def sum_of(costs: Sequence[float | None]) -> float | None:
    """Adds up costs. The sum is unknown if any of them is."""
    return None if None in costs else round(sum(filter(None, costs)), 9)


def attempt_of(entries: Sequence[Entry]) -> Attempt:
    """Sums up a run that has ended."""
    events = [entry.event for entry in entries]
    answers = [event for event in events if isinstance(event, ModelAnswered)]
    ended = next(event for event in reversed(events) if isinstance(event, RunEnded))
    asked = [(s.intent, s.seconds) for s in steps_of(entries) if isinstance(s.intent, AskModel)]
    remarks = [event.text for event in events if isinstance(event, Remarked)]
    models = [each.model for each in answers] or [ask.request.model.name for ask, _ in asked]
    return Attempt(
        model=", ".join(dict.fromkeys(models)),
        status=ended.status,
        calls=tuple(Call.of(c.name, c.arguments) for a in answers for c in a.answer.message.calls),
        replies=tuple(filter(None, [*remarks, ended.unsent])),
        cost=sum_of([0 if each.local else each.cost for each in answers]),
        seconds=round(sum(seconds for _, seconds in asked), 3),
    )


def why_left_out(entries: Sequence[Entry]) -> str:
    """Says why a run cannot be evaluated, or nothing if it can."""
    state = RunState.of(entries)
    if state.forgotten or state.started is None:
        return "with forgotten or damaged text"
    if isinstance(state.started, SummaryStarted):
        return "that only summarized"
    if not any(isinstance(entry.event, AskModel) for entry in entries):
        return "that asked no model"
    if state.ended is None or state.ended.status == "stopped" or state.ended.abandoned:
        return "cut short or still going"
    return ""


def runs_shown(entries: Sequence[Entry]) -> set[str]:
    """Gives the runs and records whose text a run was shown."""
    shown = set[str]()
    for event in (entry.event for entry in entries):
        if isinstance(event, MemoriesQuoted):
            shown.update(event.ids)
        elif isinstance(event, Recalled):
            memories = (*event.window, *event.related, *event.facts, event.summary)
            shown.update(memory.id for memory in memories if memory)
    return shown
