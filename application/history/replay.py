"""Replay: runs today's workflow against recorded results, and compares all that it asks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tamago.application.engine.crashes import place_of_crash
from tamago.application.engine.execution import Execution, Halt, OffRecord
from tamago.application.engine.run import Origin
from tamago.domain.agent.setup import SetupRead
from tamago.domain.catalog import WORKFLOWS
from tamago.domain.engine.events import Effect, Entry, Event, Note, StepInterrupted
from tamago.domain.engine.run_state import RunState, Step
from tamago.domain.history.damage import require_sound
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.values import Comparer

Swaps = Mapping[type[Event], Callable[[Any, Any, Origin], Event]]
"""By effect: from the effect, its recorded result and the run's origin to the result to use."""


@dataclass(frozen=True)
class Divergence:
    """The first step that differs. None is a step that one side does not have."""

    address: str
    recorded: Event | None
    today: Event | None


@dataclass(frozen=True)
class Verdict:
    """What the replay of one run found.

    An `unfinished` run is identical as far as its record goes.
    """

    run: str
    result: Literal["identical", "diverged", "unfinished", "forgotten"]
    divergence: Divergence | None = None
    bugs: tuple[str, ...] = ()
    """Each exception that a recorded step or today's workflow raised, with its file and line."""
    problems: tuple[str, ...] = ()
    """Each of today's files that was swapped in and could not be loaded, with its error."""


async def replay(entries: Sequence[Entry], swaps: Swaps | None = None) -> Verdict:
    """Needs nothing but one run's entries: it holds no port, so it can reach nothing."""
    require_sound(entries)
    run, state = entries[0].stream, RunState.of(entries)
    if state.forgotten or state.started is None:
        return Verdict(run, "forgotten")
    comparison = _Comparison(state, Origin(entries[0].channel, state.started), swaps or {})
    execution = Execution(state, comparison, WORKFLOWS)
    try:
        ended = await execution.run(state.started)
        if comparison.complete and ended != state.ended:
            comparison.divergences.append(Divergence("end", state.ended, ended))
    except OffRecord as error:
        step = state.steps[error.address]
        comparison.divergences.append(Divergence(error.address, step.intent or step.result, None))
    except Halt:
        pass
    bugs = tuple(_bugs(state, execution.crash))
    problems = tuple(dict.fromkeys(comparison.problems))
    if comparison.divergences:
        order = {address: index for index, address in enumerate(state.steps)}
        first = min(comparison.divergences, key=lambda d: order.get(d.address, len(order)))
        return Verdict(run, "diverged", first, bugs, problems)
    return Verdict(run, "identical" if comparison.complete else "unfinished", None, bugs, problems)


def _bugs(state: RunState, crash: Exception | None) -> Iterator[str]:
    for address, step in state.steps.items():
        if isinstance(step.result, StepInterrupted) and step.result.raised_at:
            yield f"{address} raised {step.result.detail} ({step.result.raised_at})"
    if crash:
        yield f"the workflow raised {type(crash).__name__}: {crash} ({place_of_crash(crash)})"


def _problems_in(swapped: Event) -> tuple[str, ...]:
    match swapped:
        case SetupRead():
            return swapped.setup.problems
        case ProjectRead():
            return swapped.project.setup.problems
        case StepInterrupted(cause="failed"):
            return (swapped.detail,)
    return ()


class _Comparison:
    def __init__(self, state: RunState, origin: Origin, swaps: Swaps) -> None:
        self.complete = state.ended is not None and not state.ended.abandoned
        self.divergences: list[Divergence] = []
        self.problems: list[str] = []
        self._origin = origin
        self._swaps = swaps
        self._comparer = Comparer()

    def check(self, address: str, step: Step, asked: Event) -> None:
        if not step.inherited and not self._matches(step.intent, asked):
            self.divergences.append(Divergence(address, step.intent, asked))
            raise Halt
        if swap := self._swaps.get(type(asked)):
            step.result = swap(asked, step.result, self._origin)
            self.problems += _problems_in(step.result)

    async def perform(self, address: str, effect: Effect[Event], begun: Event | None) -> Event:
        raise self._unrecorded(address, effect)

    def note(self, address: str, note: Note) -> None:
        raise self._unrecorded(address, note)

    async def save(self) -> None:
        pass

    def _matches(self, recorded: Event | None, asked: Event) -> bool:
        if recorded is not None:
            return self._comparer.equal(recorded, asked)
        # A stopped run records no more intents, and version 1 recorded none for reads.
        reads = isinstance(asked, Effect) and asked.mode == "read" and not asked.plain
        return not reads or self._origin.started.version < 2

    def _unrecorded(self, address: str, asked: Event) -> Halt:
        if self.complete:
            self.divergences.append(Divergence(address, None, asked))
        return Halt()
