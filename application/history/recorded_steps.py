"""A recorded run as a source of answers for the steps of another run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tamago.application.engine.run import STOPPED, Run
from tamago.domain.chat.events import MessagesTaken
from tamago.domain.engine.events import Effect, Entry, Event, Note, RunForked, RunResumed
from tamago.domain.history.evaluations import Call
from tamago.domain.tools import AssessRisk, CallTool

_ABOUT_THE_RUN = (RunResumed, RunForked, MessagesTaken)


@dataclass(frozen=True)
class RecordedStep:
    """A step with a result. `facts` are the events that its performer recorded beside that."""

    address: str
    intent: Event | None
    facts: tuple[Event, ...]
    result: Event
    ended: datetime

    def give(self, run: Run) -> Event:
        """Leaves in a run all that the step left in its own, and returns the result."""
        for fact in self.facts:
            run.record(fact)
        if self.result == STOPPED:
            run.stop()
        return self.result


class RecordedSteps:
    """The finished steps of one run, by address."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.steps: dict[str, RecordedStep] = {}
        self._given: set[str] = set()
        intents: dict[str, Event] = {}
        facts: list[Event] = []
        for entry in entries[1:]:
            address, event = entry.address, entry.event
            if not address:
                opening = event.kept and not (intents or self.steps)
                facts += [] if opening or isinstance(event, _ABOUT_THE_RUN) else [event]
            elif isinstance(event, Effect | Note):
                intents[address] = event
            else:
                step = RecordedStep(address, intents.get(address), tuple(facts), event, entry.at)
                self.steps[address], facts = step, []

    def find(self, effect: Effect[Event], address: str) -> RecordedStep | None:
        """The step whose result answers an effect, if there is one.

        An action, and the question of its risk, match only the same call, wherever that was made.
        Any other effect matches the step at its address.
        """
        own = self.steps.get(address)
        if effect.mode != "act" and not isinstance(effect, AssessRisk):
            return own
        if own and (own.intent in (None, effect) or _call(own.intent) == _call(effect)):
            self._given.add(address)
            return own
        wanted = _call(effect)
        same = [step for step in self.steps.values() if _call(step.intent) == wanted]
        # A call that was made twice may have had two results, which are given in their order.
        step = next((each for each in same if each.address not in self._given), None)
        if step := step or next(reversed(same), None):
            self._given.add(step.address)
        return step


def _call(effect: Event | None) -> object:
    if isinstance(effect, AssessRisk):
        return "risk", _call(effect.call)
    return Call.of(effect.name, effect.arguments) if isinstance(effect, CallTool) else effect
