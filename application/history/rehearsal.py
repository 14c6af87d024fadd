"""Makes a fork's past, by rehearsing today's workflow on the steps before the chosen one.

A plain copy would not do. The fork may have another approval mode than its origin, and so other
steps; and a change that leads off the record must be refused before anything runs a second time.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tamago.application.engine.execution import Execution, Halt
from tamago.domain.agent.approval import YESES
from tamago.domain.agent.questions import AskPerson, PersonAnswered
from tamago.domain.agent.setup import Setup, SetupRead
from tamago.domain.catalog import WORKFLOWS
from tamago.domain.chat.message_turn import AttachmentOpened
from tamago.domain.engine.events import Effect, Entry, Event, Note, RunStarted, StepInterrupted
from tamago.domain.engine.run_state import RunState, Step
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.steps import NumberedStep, steps_of
from tamago.domain.memory.records import MemoriesQuoted, Recalled
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.patterns.tree import place_of
from tamago.domain.tools import (
    AssessRisk,
    CallTool,
    PermissionGranted,
    RiskAssessed,
    ToolReturned,
)

Revise = Callable[[Effect[Event], Event], Event]
"""From an effect and its recorded result to the result that the fork gets. Raises TamagoError."""

SURROUNDINGS = (SetupRead, ProjectRead, Recalled, AttachmentOpened)
"""Taken from the origin even past the chosen step, since the fork's own channel has none."""


@dataclass(frozen=True)
class ForkPast:
    """The entries that a fork starts with. `ahead` are the first effects that it will perform."""

    entries: list[Entry]
    ahead: list[Effect[Event]]


async def past_of(
    entries: Sequence[Entry], at: NumberedStep, started: RunStarted, revise: Revise, wording: Setup
) -> ForkPast:
    rehearsal = _Rehearsal(steps_of(entries), at, revise, wording)
    with suppress(Halt):
        await Execution(RunState(), rehearsal, WORKFLOWS).run(started)
    if rehearsal.error:
        raise rehearsal.error
    for step in rehearsal.left.values():
        if (
            step.number < at.number
            and isinstance(step.intent, Effect)
            and step.intent.mode != "read"
            and not _approves(step.intent)
        ):
            raise UsageError(
                f"With these changes the run does not take its step {step.number}, "
                f"{step.address}. Fork at that step or an earlier one."
            )
    return ForkPast(_in_order(entries, started, rehearsal.taken), rehearsal.ahead)


class _Rehearsal:
    def __init__(
        self, steps: Sequence[NumberedStep], at: NumberedStep, revise: Revise, wording: Setup
    ) -> None:
        self.left = {
            step.address: step
            for step in steps
            if isinstance(step.result, SURROUNDINGS) or (step.number < at.number and _result(step))
        }
        self.taken: dict[str, list[Event]] = {}
        self.ahead: list[Effect[Event]] = []
        self.error: TamagoError | None = None
        self._at, self._revise, self._wording = at, revise, wording

    async def perform(self, address: str, effect: Effect[Event], begun: Event | None) -> Event:
        step = self.left.get(address)
        if step and (result := _result(step)) and (effect.mode != "act" or step.intent == effect):
            del self.left[address]
            try:
                result = self._revise(effect, result)
            except TamagoError as error:
                self.error = error
                raise Halt from None
            # What a read asked is left out, since the fork may have another input.
            intent = step.events[:1] if step.intent and effect.mode != "read" else []
            self.taken[address] = [*intent, result]
        elif isinstance(effect, AssessRisk):
            # The origin ran without approvals. If this call is still to run, `_halt` undoes this.
            self.taken[address] = [RiskAssessed()]
        elif isinstance(effect, CallTool) and (refusal := self._refusal(place_of(address))):
            self.taken[address] = [effect, refusal]
        else:
            raise self._halt(address, effect)
        return self.taken[address][-1]

    def note(self, address: str, note: Note) -> None:
        self.taken[address] = [note]

    def check(self, address: str, step: Step, asked: Event) -> None:
        pass

    async def save(self) -> None:
        pass

    def _refusal(self, place: str) -> ToolReturned | None:
        """Gives the origin's refusal of a call, which holds even in a fork without approvals."""
        asked = self.left.get(f"{place}/ask[1]")
        if not asked or place == place_of(self._at.address):
            return None
        match asked.result:
            case PersonAnswered(text=None):
                return ToolReturned(text=self._wording.say("nobody-to-ask"), ok=False)
            case PersonAnswered(text=text) if text not in YESES:
                return ToolReturned(text=self._wording.say("declined"), ok=False)
        return None

    def _halt(self, address: str, effect: Effect[Event]) -> Halt:
        """Ends the rehearsal at an effect that the fork must perform.

        Its approval is dropped, since a yes was for the origin's call alone.
        """
        for each in reversed([each for each in self.taken if place_of(each) == place_of(address)]):
            if not _approves(self.taken[each][0]):
                break
            del self.taken[each]
        self.ahead.append(effect)
        return Halt()


def _result(step: NumberedStep) -> Event | None:
    """Gives the result that a fork inherits.

    A step that was cut short has none and is taken again, unless it may have changed the world.
    """
    if step.open or step.result == StepInterrupted(cause="stopped"):
        if isinstance(step.intent, Effect) and not step.intent.repeatable:
            return step.intent.outcome_unknown()
        return None
    return step.result


def _approves(event: Event) -> bool:
    asks = isinstance(event, AskPerson) and bool(event.choices)
    return asks or isinstance(event, RiskAssessed | PermissionGranted)


def _in_order(
    entries: Sequence[Entry], started: RunStarted, taken: dict[str, list[Event]]
) -> list[Entry]:
    """Orders the taken steps as the origin's results were, since shared memory is folded so."""
    ends = {entry.address: entry.version for entry in entries}
    placed: list[tuple[int, str, Event]] = [(0, "", started)]
    version = 0
    for address, (*intent, result) in taken.items():
        version = ends.get(address, version)
        placed += [(version, address, event) for event in intent]
        # Without this one fact, `forget` would not know whose text the copied result holds.
        if address in ends and isinstance(fact := entries[version - 2].event, MemoriesQuoted):
            placed.append((version, "", fact))
        placed.append((version, address, result))
    placed.sort(key=lambda each: each[0])
    first = entries[0]
    return [Entry(first.stream, n, first.channel, first.at, at, event) for n, at, event in placed]
