"""Decides for each step of an evaluated turn who answers it: the model, the record, or scratch.

Only the tools that are named here are ever run. Any other is answered from the record, or not.
"""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tamago.adapters.projects.tools import ALIASES
from tamago.adapters.workspace_copies import root_of
from tamago.app import App
from tamago.application.engine.run import STOPPED, Performer, Run
from tamago.application.history.recorded_steps import RecordedStep, RecordedSteps
from tamago.application.history.rehearsal import Revise
from tamago.application.history.taps import FILE_TOOLS
from tamago.application.history.trial_copy import TrialCopy
from tamago.domain.agent.model import AskModel, Pause
from tamago.domain.agent.questions import AskPerson, CheckInbox, PersonAnswered
from tamago.domain.agent.setup import ReadSetup
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.chat.commands import RunCommand
from tamago.domain.engine.events import Effect, Entry, Event, RunForked, StepInterrupted
from tamago.domain.errors import Failed
from tamago.domain.history.evaluations import Call, attempt_of
from tamago.domain.history.undo_events import WorkspaceChanged
from tamago.domain.memory.records import Recall
from tamago.domain.patterns.project import ReadProject
from tamago.domain.patterns.shared_memory import ShareMemory
from tamago.domain.tools import AssessRisk, CallTool, RiskAssessed, ToolReturned
from tamago.wiring.workspace import places
from tamago.world.script import Perform
from tamago.world.world import World

NOT_RECORDED = "Not recorded: this turn is being evaluated, and the call cannot be made for real."

STALE = "A command got its recorded result, although the model had written other files."

IN_SCRATCH_LOG = ("remember", "schedule")
READ_THE_PAST = ("search_memory", "reopen")
SENDING = ("send_message", "send_file")


@dataclass
class EvaluationAnswers:
    """A world's rule. `real` is the user's own Tamago, which is only read.

    `revise` adapts a recorded setup, and `read_today` stands in for one that the record lacks.
    """

    real: App
    world: World
    entries: Sequence[Entry]
    files: TrialCopy
    ask: Performer[AskModel]
    revise: Revise
    read_today: Revise
    current: bool
    unrecorded: list[Call] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _files_differ: bool = False

    async def __call__(
        self, performer: Performer[Any], effect: Effect[Event], run: Run, address: str
    ) -> Event:
        step = self._steps.find(effect, address)
        step = None if step and step.result == STOPPED else step
        perform = partial(performer, effect, run, address)
        result = await self._answer(step, effect, run, address, perform)
        # The world knows the secrets in the environment, but not those in the settings.
        return self.real.redactor.value(result)

    async def _answer(
        self, step: RecordedStep | None, effect: Effect[Event], run: Run, at: str, perform: Perform
    ) -> Event:
        match effect:
            case AskModel():
                return await self.ask(effect, run, at)
            case Pause():
                return await self.real.runner.performers[Pause](effect, run, at)
            case CallTool():
                return await self._tool(step, effect, run, at, perform)
            case AssessRisk(call=call):
                # A new call needs no yes, since it can reach only the scratch world.
                known = Call.of(call.name, call.arguments) in self._calls
                return step.result if step and known else RiskAssessed()
            case AskPerson():
                same = (each for each in self._steps.steps.values() if each.intent == effect)
                step = next(same, None if effect.choices else step)
                return step.result if step else PersonAnswered(text=None)
            case ReadProject() if not (step and step.intent in (None, effect)):
                return self.read_today(effect, StepInterrupted(cause="unknown"))
            case ReadSetup() | ReadProject() if step:
                return self.revise(effect, step.result)
            case ShareMemory():
                return await perform()
            case CheckInbox() | Recall() | RunCommand(name="help") if not step:
                return await perform()
        if step is None:
            raise Failed(NOT_RECORDED)
        return step.result

    async def _tool(
        self, step: RecordedStep | None, call: CallTool, run: Run, at: str, perform: Perform
    ) -> Event:
        name, arguments = ALIASES.get(call.name, call.name), arguments_in(call.arguments)
        result = step.result if step else None
        if name in FILE_TOOLS:
            result = await self._file_tool(step, call, str(arguments.get("path")), run, perform)
            self._files_differ |= not (step or call.only_reads)
        elif name == "bash":
            self.notices += [STALE] if step and self._files_differ else []
            result = await self._command(step, perform, lasts=bool(arguments.get("background")))
        elif step:
            self.files.follows(step.address)
        elif name in IN_SCRATCH_LOG:
            result = await perform()
        elif name in READ_THE_PAST:
            if not run.is_fork:
                # As a fork, the run reads the real memory as it was when the turn began.
                run.record(RunForked(origin=self.entries[0].stream, at=""))
            result = await self.real.toolbox.call(call, run, at)
        elif name in SENDING:
            result = ToolReturned(text="Sent.")
        if result is None:
            self.unrecorded.append(Call.of(call.name, call.arguments))
        return result or ToolReturned(text=NOT_RECORDED, ok=False)

    async def _file_tool(
        self, step: RecordedStep | None, call: CallTool, named: str, run: Run, perform: Perform
    ) -> Event | None:
        where, disk = places(self.world.app), self.world.app.disk
        assert disk
        path = where.resolve(where.locate(named, run.started.workspace))
        skills = where.resolve(where.config / "skills")
        if path.is_relative_to(skills) and (self.current or not step):
            await asyncio.to_thread(_copy_once, skills, disk.place_of(skills))
        elif step and self.files.follows(step.address, perform):
            return step.result
        elif call.only_reads and not path.is_relative_to(run.started.workspace):
            if not disk.root.joinpath(*path.parts[1:]).exists():
                return step.result if step else None
        else:
            await self.files.fill()
        # Reading a secret file takes a yes, which was given only for a call in the record.
        secret = self.real.confining().is_secret(str(disk.root.joinpath(*path.parts[1:])))
        return None if secret and not step else await perform()

    async def _command(
        self, step: RecordedStep | None, perform: Perform, *, lasts: bool
    ) -> Event | None:
        """Answers `bash`. A recorded command that changed files runs too, for later calls' sake."""
        if step and not any(isinstance(f, WorkspaceChanged) and f.paths for f in step.facts):
            self.files.follows(step.address)
            return step.result
        found = await self.real.confining().availability(str(self.files.path))
        runs = found.guards_files and not lasts
        if step and self.files.follows(step.address, perform if runs else None):
            return step.result
        if not runs:
            return step.result if step else None
        await self.files.fill()
        result = await perform()
        if isinstance(result, ToolReturned):
            result = result.but(text=result.text.replace(str(root_of(self.files.path)), ""))
        return step.result if step else result

    @cached_property
    def _steps(self) -> RecordedSteps:
        return RecordedSteps(self.entries)

    @cached_property
    def _calls(self) -> set[Call]:
        return set(attempt_of(self.entries).calls)


def _copy_once(folder: Path, to: Path) -> None:
    with suppress(OSError):
        shutil.copytree(folder, to, symlinks=True)
