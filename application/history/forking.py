"""`fork` and `runs retry`: running a recorded run again, here and now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tamago.application.agent.setups import Setups
from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Origin
from tamago.application.engine.runner import Runner, Running
from tamago.application.history.rehearsal import Revise, past_of
from tamago.application.history.replay import Swaps
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.setup import SetupRead
from tamago.domain.engine.events import Effect, Entry, Event, RunForked, RunStarted, StepInterrupted
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.fork_channels import FORKS, fork_channel
from tamago.domain.history.revisions import with_model
from tamago.domain.history.steps import find_step, steps_of
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.project import ProjectRead

Start = Callable[[Audience], Running]


@dataclass(frozen=True)
class Forks:
    """Prepares forks and retries.

    `here` gives a start its workspace and this process's approval mode.
    """

    runner: Runner
    setups: Setups
    here: Callable[[RunStarted], RunStarted]
    today: Swaps

    async def fork(
        self,
        entries: Sequence[Entry],
        at: str,
        *,
        model: str | None = None,
        current: bool = False,
        text: str | None = None,
    ) -> Start:
        """Prepares a fork at the step `at`.

        A fork from before the skills or agents were read has today's, as with `current`.
        """
        run, channel = entries[0].stream, entries[0].channel
        if RunState.of(entries).forgotten:
            raise TamagoError(f"Run {run} cannot be forked: it holds forgotten text.")
        steps, started = steps_of(entries), self._restarted(entries)
        step = find_step(steps, at)
        read = any(isinstance(s.result, SetupRead | ProjectRead) for s in steps[: step.number - 1])
        swaps = self.today if current or not read else {}
        revise = _reviser(swaps, Origin(channel, started), model)
        rehearse = partial(past_of, entries, step, revise=revise, wording=self.setups.base)
        past = await rehearse(started)
        if text is not None and text != started.input:
            if not text.strip():
                raise UsageError("The input is empty.")
            usual, past = past.ahead, await rehearse(started.but(input=text))
            if past.ahead == usual and all(isinstance(effect, AskModel) for effect in usual):
                raise UsageError(
                    f"No request at {step.address} holds the run's input. Fork at an earlier step."
                )
        if model and not past.ahead:
            raise UsageError(f"No model is asked from {step.address} on. Fork at an earlier step.")
        marker = RunForked(origin=run, at=step.address)
        return partial(self.runner.fork, past.entries, marker, fork_channel(channel))

    async def retry(self, entries: Sequence[Entry]) -> Start:
        """Prepares a new run with the same input.

        A remote chat's run is forked, or the chat would remember what it never saw.
        """
        started, channel = self._restarted(entries), entries[0].channel
        recorded = RunState.of(entries).started
        if not ((recorded and recorded.deliver) or channel.startswith(FORKS)):
            return partial(self.runner.start, started, channel)
        kinds = {type(entry.event) for entry in entries}
        chatted = AskModel in kinds and ProjectRead not in kinds
        model = self.setups.for_chat(Origin(channel, started)).model.name if chatted else None
        return await self.fork(entries, "1", model=model, current=True)

    def _restarted(self, entries: Sequence[Entry]) -> RunStarted:
        started = RunState.of(entries).started
        if started is None:
            raise TamagoError(f"Run {entries[0].stream} was forgotten.")
        if started.functions:
            names = ", ".join(started.functions)
            raise TamagoError(f"Only the program that started this run has its tools: {names}.")
        placed = self.here(started.but(deliver=False))
        # A task's workspace is its project, and this folder may hold another with the same names.
        stays = isinstance(started, TaskStarted) and Path(started.workspace).is_dir()
        return placed.but(workspace=started.workspace) if stays else placed


def _reviser(swaps: Swaps, origin: Origin, model: str | None) -> Revise:
    def revise(effect: Effect[Event], result: Event) -> Event:
        if swap := swaps.get(type(effect)):
            result = swap(effect, result, origin)
            if isinstance(result, StepInterrupted):
                raise TamagoError(result.detail)
        return with_model(result, model) if model else result

    return revise
