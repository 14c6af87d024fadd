"""Decides for each step of a rerun whether today's code takes it, or the record answers it.

The record answers unless a step is known to reach nothing outside the scratch world.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any, cast

from tamago.adapters.lazy_imports import import_openai
from tamago.adapters.projects.tools import ALIASES
from tamago.application.agent.performers import ModelCalls
from tamago.application.chat.attachments import SPOKEN
from tamago.application.engine.run import Performer, Run
from tamago.application.history.recorded_steps import RecordedStep
from tamago.application.history.replay import Swaps
from tamago.application.history.taps import FILE_TOOLS, tap_model
from tamago.application.lookups import answering
from tamago.domain.agent.files import FileChanged
from tamago.domain.agent.model import AskModel, ModelAnswered, ModelFailed
from tamago.domain.agent.questions import AskPerson, CheckInbox, PersonAnswered
from tamago.domain.agent.spending import SearchBilled
from tamago.domain.agent.stubs import REOPEN
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.chat.commands import RunCommand
from tamago.domain.chat.conversations import FileSent
from tamago.domain.chat.message_turn import AttachmentOpened, OpenAttachment
from tamago.domain.engine.events import Effect, Event, StepInterrupted
from tamago.domain.errors import Failed
from tamago.domain.guards.events import OutsideWrote
from tamago.domain.guards.exposure import COMMANDS
from tamago.domain.history.edges import ENDING, PAGE
from tamago.domain.history.tool_edges import BACK_ENDS, RAN_HERE, SHOWING_OUTPUT, UPLOAD
from tamago.domain.history.undo_events import WorkspaceChanged
from tamago.domain.memory.records import Recall
from tamago.domain.redaction import MARKER
from tamago.domain.schedules.jobs import ScheduleCreated
from tamago.domain.tools import AssessRisk, CallTool, RiskAssessed, ToolReturned
from tamago.wiring.edges import file_tap, lookup_tap
from tamago.world.commands import ON_MEMORY, Commands, has_memory_for, with_lookups
from tamago.world.outputs import RecordedShell
from tamago.world.recalls import recall
from tamago.world.script import INSTANT, Attempt, Perform, Script
from tamago.world.services import Service, Services
from tamago.world.verdicts import Verdicts
from tamago.world.world import World

TICK = timedelta(milliseconds=1)
LONGEST_STEP = timedelta(hours=2)
"""A step that took longer ends after this, unless it waited for a person."""

NEEDED = dict.fromkeys(COMMANDS, ENDING) | {
    "job": RAN_HERE,
    "fetch": PAGE,
    "web_search": BACK_ENDS,
    "send_file": UPLOAD,
}
"""The tools that reach the outside only through lookups, each with the one that shows it did."""

_NUMBER_OR_TIME = re.compile(r"(-\d{8}-\d{6})?(-\d+)?(?=(\.[^./]*)?$)")


class Answers:
    """Answers the steps of a rerun. `swaps` put today's files in the recorded setup."""

    def __init__(
        self, world: World, services: Services, swaps: Swaps, verdicts: Verdicts, commands: Commands
    ) -> None:
        self._world, self._clock, self._swaps = world, world.clock, swaps
        self._verdicts, self._commands = verdicts, commands
        with_files = partial(file_tap(world.app).call, world.app.toolbox.call)
        self._call_tool = partial(lookup_tap(world.app).step, with_files)
        self._disk_in_use, self._services = asyncio.Lock(), services

    async def step(
        self, script: Script, performer: Performer[Any], effect: Effect[Event], run: Run, at: str
    ) -> Event:
        step = script.steps.find(effect, at)
        perform: Perform = partial(performer, effect, run, at)
        if isinstance(effect, CallTool):
            perform = partial(self._call, step, effect, run, at)
        service = self._services.of(run.channel) if run.started.deliver else None
        if step and service and isinstance(effect, AskPerson):
            return await self._answer(service, step, run, perform)
        if step:
            await self._until_end(step, effect)
        cut_short = (
            step and isinstance(cut := step.result, StepInterrupted) and cut.cause != "failed"
        )
        if not cut_short and (result := await self._today(script, step, effect, run, at, perform)):
            return result
        if step is None:
            return _unrecorded(effect)
        result, swap = step.give(run), self._swaps.get(type(effect))
        return swap(effect, result, run.origin) if swap else result

    async def _call(self, step: RecordedStep | None, call: CallTool, run: Run, at: str) -> Event:
        """Calls a tool without the watches around it, which look at the real disk.

        What they had recorded, and added to its result, is taken from the record.
        """
        result = await self._call_tool(call, run, at)
        for fact in step.facts if step else ():
            if isinstance(fact, WorkspaceChanged | OutsideWrote):
                run.record(fact)
        if not (
            step and isinstance(step.result, ToolReturned) and isinstance(result, ToolReturned)
        ):
            return result
        return result.but(
            outside=step.result.outside, lasting=result.lasting or step.result.lasting
        )

    async def _until_end(self, step: RecordedStep, effect: Effect[Event]) -> None:
        """Takes the step's recorded time, so that messages meet the run where they did."""
        clock = self._clock
        end = step.ended if effect.mode == "wait" else min(step.ended, clock.time + LONGEST_STEP)
        if end - clock.time > INSTANT or not clock.skip_to(end):
            await clock.sleep_until(end)

    async def _answer(self, service: Service, step: RecordedStep, run: Run, ask: Perform) -> Event:
        """Puts a question to the chat, and chooses what the person did, when they did."""
        asking, recorded = asyncio.ensure_future(ask()), step.result
        choice = recorded.text if isinstance(recorded, PersonAnswered) else None
        try:
            await self._clock.sleep_until(step.ended + TICK)
            if not (choice and service.press(run.id, choice)):
                return step.give(run)
            await self._clock.sleep_until(self._clock.time + TICK)
            return asking.result() if asking.done() else PersonAnswered(text=None)
        finally:
            asking.cancel()

    async def _today(
        self,
        script: Script,
        step: RecordedStep | None,
        effect: Effect[Event],
        run: Run,
        at: str,
        perform: Perform,
    ) -> Event | None:
        """Gives the result of today's code, or None if the step is not for it to take."""
        match effect:
            case AskModel() if step:
                return await self._model(script, step, effect, run, at)
            case Recall():
                return await recall(script, step, effect, perform, self._clock)
            case _ if step and _met_a_secret(effect, step):
                script.gaps.add("secrets")
                return None
            case AssessRisk(call=call) if step and call.name not in run.functions:
                return await self._verdicts.judge(script, step, call, perform)
            case OpenAttachment() if step:
                return await self._attachment(script, step, effect, run, at)
            case CheckInbox() if script.has_updates or step is None:
                return await perform()
            case CallTool(name=name) if name in run.functions:
                return None
            case CallTool(name=name) if ALIASES.get(name, name) in FILE_TOOLS:
                place = step.address if step else at
                links = script.lookups_at(place)
                with answering((links and links.answers) or {}):
                    return await self._file_tool(script, place, run, perform)
            case CallTool(name=name) if step and name in NEEDED:
                return await self._reaching_out(script, step, name, run, at, perform)
            case CallTool(name=REOPEN.name):
                return await perform() if self._commands.can_reopen(script, step) else None
            case CallTool(name="schedule") if step and _action(effect) in ("list", "cancel"):
                return await with_lookups(script, step, perform)
            case CallTool(name="schedule") if script.has_window:
                return await self._schedule(step, effect, perform)
            case CallTool(name=name) if name in ON_MEMORY:
                return await perform() if has_memory_for(script, step, name) else None
            case RunCommand():
                return await self._commands.carry_out(script, step, effect, perform)
        return None

    async def _reaching_out(
        self, script: Script, step: RecordedStep, name: str, run: Run, at: str, perform: Attempt
    ) -> Event | None:
        """Runs all of a tool that lies before and after the outside, which the record answers."""
        if not isinstance(step.result, ToolReturned):
            return None
        if name == "send_file":
            perform = partial(self._file_tool, script, step.address, run, perform)
        kept = script.files_read(step.address) if name in SHOWING_OUTPUT else []
        if printed := next((each for each in kept if not each.withheld), None):
            cast(RecordedShell, self._world.app.shell).give(printed)
            self._world.app.chats.edges.keep(run.channel, run.id, at, [printed])
        elif name == "job":
            return None
        if result := await with_lookups(script, step, perform, NEEDED[name], printed):
            # The bill of a search, or the place of a file in the log, came from within a lookup.
            for fact in step.facts:
                if isinstance(fact, SearchBilled | FileSent):
                    run.record(fact)
        return result

    async def _model(
        self, script: Script, step: RecordedStep, effect: AskModel, run: Run, at: str
    ) -> Event | None:
        exchanges, recorded = script.side.exchanges.get(at, []), step.result
        if not (exchanges and all(each.status and not each.withheld for each in exchanges)):
            script.gaps |= {"wire"} if isinstance(recorded, ModelAnswered) else set()
            return None
        import_openai()
        from tamago.adapters.providers.recorded import RecordedProvider

        async def window(model: object) -> int | None:
            return getattr(recorded, "window", None)

        calls = ModelCalls(RecordedProvider(exchanges), window)
        today = await tap_model(self._world.app.chats.edges, calls.perform, effect, run, at)
        # Prices, and the addresses and settings that an error names, are the machine's.
        if isinstance(today, ModelAnswered) and isinstance(recorded, ModelAnswered):
            return today.but(cost=recorded.cost, local=recorded.local)
        if isinstance(today, ModelFailed) and isinstance(recorded, ModelFailed):
            return today.but(message=recorded.message) if today.fault == recorded.fault else today
        return today

    @asynccontextmanager
    async def _holding_disk(self) -> AsyncIterator[None]:
        """Gives one step the scratch disk. The clock may go on while it waits for its turn."""
        with self._clock.resting():
            await self._disk_in_use.acquire()
        try:
            yield
        finally:
            self._disk_in_use.release()

    async def _file_tool(self, script: Script, at: str, run: Run, perform: Attempt) -> Event | None:
        found = script.files_read(at)
        disk = self._world.app.disk
        assert disk
        async with self._holding_disk():
            if not (found and disk.lay_out(found)):
                script.gaps.add("files")
                return None
            before = len(run.entries)
            result = await perform()
            for change in (entry.event for entry in run.entries[before:]):
                if isinstance(change, FileChanged):
                    with suppress(OSError):
                        script.written[change.path] = disk.place_of(change.path).read_bytes()
            return result

    async def _attachment(
        self, script: Script, step: RecordedStep, effect: OpenAttachment, run: Run, at: str
    ) -> Event | None:
        """Opens a document or a picture anew. Of a voice note the record gives the words."""
        recorded, attachment, disk = step.result, effect.attachment, self._world.app.disk
        service = self._services.of(run.channel)
        ours = service and attachment.front == service.gateway.front.name
        if not (disk and service and ours and isinstance(recorded, AttachmentOpened)):
            return None
        kept = [each.data for each in script.files_read(step.address) if not each.withheld]
        kept += [recorded.data] if attachment.kind == "voice" and recorded.data else []
        if not kept:
            script.gaps |= set() if recorded.problem else {"files"}
            return None
        effect = effect.but(attachment=await service.offer(attachment, kept[0]))
        async with self._holding_disk():
            disk.clear()
            with answering({SPOKEN: {"found": recorded.text}}):
                today = await self._world.app.runner.performers[OpenAttachment](effect, run, at)
        # A photo is named by the second, and a name that was taken had been changed.
        if isinstance(today, AttachmentOpened) and _as_sent(today.path) == _as_sent(recorded.path):
            return today.but(path=recorded.path, picture=today.picture and recorded.picture)
        return today

    async def _schedule(
        self, step: RecordedStep | None, effect: CallTool, perform: Perform
    ) -> Event | None:
        """Makes a reminder or a task anew. Whether an agent exists is not in the record."""
        made = [fact for fact in (step.facts if step else ()) if isinstance(fact, ScheduleCreated)]
        refused = step is None or not getattr(step.result, "ok", False)
        if _action(effect) not in ("remind", "task") or not (made or refused):
            return None
        with self._clock.giving_ids([each.id for each in made]):
            return await perform()


def _met_a_secret(effect: Effect[Event], step: RecordedStep) -> bool:
    """Whether the step had judged, used, searched or shortened a secret that is now a marker."""
    match effect:
        case AssessRisk(call=call):
            return MARKER in call.arguments
        case CallTool(name=name) if name not in (*ON_MEMORY, "schedule", REOPEN.name):
            return MARKER in effect.arguments
        case CallTool() | RunCommand():
            return MARKER in repr((effect, step.result))
    return False


def _as_sent(path: str) -> str:
    return _NUMBER_OR_TIME.sub("", path)


def _action(call: CallTool) -> object:
    return arguments_in(call.arguments).get("action")


def _unrecorded(effect: Effect[Event]) -> Event:
    if isinstance(effect, AssessRisk):
        return RiskAssessed()
    if isinstance(effect, AskPerson):
        return PersonAnswered(text=None)
    if isinstance(effect, AskModel):
        name = effect.request.model.name
        return ModelFailed(model=name, fault="denied", message="The record holds no answer.")
    raise Failed("The record holds no result for this.")
