"""`fork` and `runs retry`: running a recorded run again, here and now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from tamago.application.agent.setups import Setups
from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Origin
from tamago.application.engine.runner import Function, Runner, Running
from tamago.application.history.rehearsal import ForkPast, Revise, past_of
from tamago.application.history.replay import Swaps
from tamago.application.rewind.scratch import CopyWorkspace
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.setup import SetupRead
from tamago.domain.channels import FORKS, fork_channel
from tamago.domain.chat.commands import RunCommand
from tamago.domain.engine.events import Effect, Entry, Event, RunForked, RunStarted, StepInterrupted
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.revisions import distrusted, with_model
from tamago.domain.history.steps import NumberedStep, find_step, steps_of
from tamago.domain.history.undo import workspace_of
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.tools import CallTool
from tamago.domain.workspace_copies import is_copy, original_of


class Copies(Protocol):
    """Where forks' copies of the workspace are kept."""

    def new(self, original: str) -> Path:
        """Makes an empty folder that stands in for the workspace at this path."""

    def hand_over(self, copy: Path, run: str) -> None:
        """Gives a filled copy to a run. It goes when that is forgotten, or old."""

    def discard(self, copy: Path) -> None: ...


@dataclass(frozen=True)
class Start:
    """A run that is ready to begin. `notices` say where its copy differs from the past."""

    begin: Callable[[Audience], Running]
    notices: Sequence[str] = ()

    def __call__(self, audience: Audience) -> Running:
        return self.begin(audience)


@dataclass(frozen=True)
class Forks:
    """Prepares forks and retries.

    `here` gives a start this process's workspace and approval mode.
    """

    runner: Runner
    setups: Setups
    here: Callable[[RunStarted], RunStarted]
    today: Swaps
    copies: Copies
    copy_workspace: CopyWorkspace

    async def fork(
        self,
        entries: Sequence[Entry],
        at: str,
        *,
        model: str | None = None,
        current: bool = False,
        text: str | None = None,
        live: bool = False,
        foreign: bool = False,
        functions: Sequence[Function] = (),
    ) -> Start:
        """Prepares a fork at the step `at`, in a copy of the workspace unless it is `live`.

        A fork from before the skills or agents were read has today's, as with `current`. A
        `foreign` run comes from a recording, so nothing is read at the paths that it names. Of a
        program's `functions` that are not given, the past stays and a new call fails.
        """
        run, channel, recorded = entries[0].stream, entries[0].channel, workspace_of(entries)
        if RunState.of(entries).forgotten:
            raise TamagoError(f"Run {run} cannot be forked: it holds forgotten text.")
        steps, started = steps_of(entries), self._restarted(entries, foreign=foreign)
        step, given = find_step(steps, at), tuple(tool.spec.name for tool in functions)
        if isinstance(step.intent, CallTool) and step.intent.name in {*started.functions} - {
            *given
        }:
            raise _only_in_program([step.intent.name])
        started = started.but(functions=given)
        if not (live or foreign):
            started = started.but(workspace=todays_folder(recorded, started.workspace))
        read = any(isinstance(s.result, SetupRead | ProjectRead) for s in steps[: step.number - 1])
        swaps = self.today if current or not read else {}
        revise = reviser(swaps, Origin(channel, started), model, foreign=foreign)
        rehearse = partial(self._past, entries, step, revise, text, needs_model=bool(model))
        started = started.but(retold=text is None and (foreign or not live))
        marker = RunForked(origin=run, at=step.address)
        fork = partial(
            self.runner.fork, marker=marker, channel=fork_channel(channel), functions=functions
        )
        if live:
            past = await rehearse(started)
            return Start(lambda audience: fork(past.entries, audience=audience))
        copy = self.copies.new(original_of(recorded) or started.workspace)
        try:
            past = await rehearse(started.but(workspace=str(copy)))
            # A fork that took no action has no snapshot, but its copy is still as it was.
            own = not foreign and is_copy(recorded) and Path(recorded).is_dir()
            source = recorded if own else started.workspace
            notices = await self.copy_workspace(entries, step.address, copy, source)
        except BaseException:
            self.copies.discard(copy)
            raise

        def begin(audience: Audience) -> Running:
            running = fork(past.entries, audience=audience)
            self.copies.hand_over(copy, running.run.id)
            return running

        return Start(begin, notices)

    async def retry(self, entries: Sequence[Entry]) -> Start:
        """Prepares a new run with the same input, in the real workspace unless it was in a copy.

        A remote chat's run is forked, or the chat would remember what it never saw.
        """
        started, channel = self._restarted(entries), entries[0].channel
        if started.functions:
            raise _only_in_program(started.functions)
        recorded = RunState.of(entries).started
        if not ((recorded and recorded.deliver) or channel.startswith(FORKS)):
            return Start(partial(self.runner.start, started, channel))
        kinds = {type(entry.event) for entry in entries}
        chatted = AskModel in kinds and ProjectRead not in kinds
        model = self.setups.for_chat(Origin(channel, started)).model.name if chatted else None
        live = not is_copy(workspace_of(entries))
        return await self.fork(entries, "1", model=model, current=True, live=live)

    async def _past(
        self,
        entries: Sequence[Entry],
        step: NumberedStep,
        revise: Revise,
        text: str | None,
        started: RunStarted,
        *,
        needs_model: bool,
    ) -> ForkPast:
        """Rehearses the fork's past, and refuses a change that would come to nothing."""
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
        if needs_model and not past.ahead:
            raise UsageError(f"No model is asked from {step.address} on. Fork at an earlier step.")
        for effect in past.ahead if started.retold and started.approval != "off" else ():
            if isinstance(effect, RunCommand):
                raise UsageError(f"The fork would run ,{effect.name} again. Add --yes to allow it.")
        return past

    def _restarted(self, entries: Sequence[Entry], *, foreign: bool = False) -> RunStarted:
        started = RunState.of(entries).started
        if started is None:
            raise TamagoError(f"Run {entries[0].stream} was forgotten.")
        placed = self.here(started.but(deliver=False, retold=False))
        # A task's workspace is its project, and this folder may hold another with the same names.
        if isinstance(started, TaskStarted) and not foreign:
            return placed.but(workspace=todays_folder(started.workspace, placed.workspace))
        return placed


def todays_folder(recorded: str, otherwise: str) -> str:
    """Gives the real workspace behind a recorded one, if that is still there."""
    folder = original_of(recorded)
    return folder if folder and Path(folder).is_dir() else otherwise


def reviser(swaps: Swaps, origin: Origin, model: str | None, *, foreign: bool) -> Revise:
    """Makes the function that puts today's files, or another model, in a recorded result."""

    def revise(effect: Effect[Event], result: Event) -> Event:
        if foreign and isinstance(result, SetupRead | ProjectRead):
            result = distrusted(result)
        if swap := swaps.get(type(effect)):
            result = swap(effect, result, origin)
            if isinstance(result, StepInterrupted):
                raise TamagoError(result.detail)
        return with_model(result, model) if model else result

    return revise


def _only_in_program(names: Sequence[str]) -> TamagoError:
    return TamagoError(
        f"Only the program that started this run has its tools: {', '.join(names)}. "
        "Fork at a step after their calls, or with the SDK's `fork`."
    )
