"""The `bash` tool."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import NoneType

from pydantic.json_schema import SkipJsonSchema

from tamago.adapters.workspace.places import Places, real
from tamago.application.background.commands import KIND, how_it_ended, shown_output
from tamago.application.background.jobs import BackgroundJobs, call_id
from tamago.application.background.upkeep import OutputUpkeep
from tamago.application.engine.run import Run
from tamago.application.lookups import look_up, looked_up, note
from tamago.application.ports import Exited, Shell, ShellCommand
from tamago.application.tools.tool import Parameters, Tool, parsed_arguments, tool_spec
from tamago.domain.agent.approval import assessment_of
from tamago.domain.confinement import Reach
from tamago.domain.errors import Failed, NeverBegan, OutcomeUnknown, Stopped
from tamago.domain.guards.exposure import COMMANDS
from tamago.domain.history.edges import COMMAND, ENDING
from tamago.domain.messages import ToolSpec
from tamago.domain.tools import CallTool, Risk, ToolReturned

Null = SkipJsonSchema[None]
"""Accepted, as models send it, but not worth its bytes in every request."""


class BashCall(Parameters):
    command: str
    cwd: str | Null = None
    timeout: float | Null = None
    background: bool | Null = None
    network: bool | Null = None
    host: bool | Null = None

    @property
    def asked_reach(self) -> Reach:
        return "host" if self.host else "network" if self.network else "offline"


async def as_assessed(call: BashCall, run: Run, address: str) -> Reach:
    """Gives the reach that the guards recorded for the call at this address."""
    return assessment_of(run.entries, address).reach


_COMPARED = ("text", "cwd", "timeout", "reach", "workspace")

_RISKS: dict[Reach, Risk] = {
    "offline": Risk(action="run a command", subject="", kind="offline"),
    "network": Risk(action="run a command with the network", subject="", kind="network"),
    "host": Risk(action="run a command", subject=""),
}


@dataclass(frozen=True)
class Timeouts:
    """Seconds for a command that is waited for: if it names none, and the most it may name."""

    usual: float
    longest: float

    def of(self, call: BashCall) -> float | None:
        if call.timeout is not None and not call.timeout >= 0:
            raise Failed("Nothing ran: the timeout is a number of seconds above 0.")
        if call.background:
            return call.timeout or None
        return min(call.timeout or self.usual, self.longest)


@dataclass(eq=False, repr=False)
class BashTool:
    """The `bash` tool. A result that mentions `job_tool` unlocks it for an agent that lacks it."""

    shell: Shell
    places: Places
    timeouts: Timeouts
    jobs: BackgroundJobs
    job_tool: Tool
    upkeep: OutputUpkeep
    reach: Callable[[BashCall, Run, str], Awaitable[Reach]] = as_assessed
    name: str = "bash"

    @cached_property
    def spec(self) -> ToolSpec:
        description = (
            f"Run a shell command, with no input. timeout is in seconds ({self.timeouts.usual:g} "
            "if unset). For servers and long work set background. Set network if it needs that, "
            "and host to leave the sandbox."
        )
        return tool_spec(self.name, description, BashCall)

    def risk(self, arguments: str, run: Run) -> Risk:
        call = parsed_arguments(self.name, BashCall, arguments)
        where = real(self._folder(call, run))
        elsewhere = "" if where == Path(run.started.workspace) else f"\n(in {where})"
        lasting = "\n(in the background)" if call.background else ""
        reach = call.asked_reach if run.started.approval == "auto" else "host"
        return _RISKS[reach].but(subject=call.command + elsewhere + lasting)

    async def call(self, arguments: str, run: Run) -> ToolReturned:
        raise Failed("A command runs only as a step of a run.")

    def announce(self, call: CallTool, run: Run, address: str) -> None:
        if call.name in COMMANDS and call.name not in run.functions:
            self.shell.announce(call_id(run, address))

    async def begin(self, arguments: str, run: Run, address: str) -> ToolReturned:
        call = parsed_arguments(self.name, BashCall, arguments)
        command = ShellCommand(
            id=call_id(run, address),
            text=call.command,
            cwd=str(self._folder(call, run)),
            timeout=self._timeouts.of(call),
            background=bool(call.background),
            reach=await self.reach(call, run, address),
            workspace=run.started.workspace,
        )
        if command.background:
            await self.jobs.require_room(run.channel)
        await self.upkeep.after_use()
        try:
            note(COMMAND, {name: getattr(command, name) for name in _COMPARED})
            await looked_up("the command's start", NoneType, partial(self.shell.start, command))
            return await self._result(command.id, call, run)
        except asyncio.CancelledError:
            # A run that is not stopped is shutting down, and collects the result when it resumes.
            if run.stopped:
                await self.shell.stop(command.id)
            raise

    async def collect(self, arguments: str, run: Run, address: str) -> ToolReturned:
        call = parsed_arguments(self.name, BashCall, arguments)
        command_id = call_id(run, address)
        if await self.shell.reclaim(command_id):
            raise NeverBegan
        if command_id not in self.shell.kept():
            raise OutcomeUnknown
        if run.stopped and self.shell.running(command_id):
            await self.shell.stop(command_id)
            raise Stopped
        await self.upkeep.after_use()
        return await self._result(command_id, call, run)

    async def _result(self, command_id: str, call: BashCall, run: Run) -> ToolReturned:
        if call.background:
            text = await self.jobs.record_start(run, command_id, KIND, call.command)
            return ToolReturned(text=text, unlocks=(self.job_tool.spec,))
        exited = await looked_up(ENDING, Exited, partial(self.shell.wait, command_id))
        if exited.interruption == "lost":
            raise OutcomeUnknown
        lines = (shown_output(command_id, exited), self._last_line(exited))
        return ToolReturned(
            text="\n".join(filter(None, lines)),
            ok=exited.status == 0,
            unlocks=() if exited.cut_at is None else (self.job_tool.spec,),
        )

    def _last_line(self, exited: Exited) -> str:
        if exited.status == 0:
            return ""
        if exited.status is not None or exited.interruption:
            return f"[{how_it_ended(exited)}]"
        timeouts = self._timeouts
        seconds = exited.timeout or timeouts.usual
        setting = " (TAMAGO_COMMAND_TIMEOUT)" if seconds == timeouts.usual else ""
        way = "a longer timeout, or background" if seconds < timeouts.longest else "background"
        return f"[timed out after {seconds:g} s{setting} and was ended. For more time set {way}.]"

    @property
    def _timeouts(self) -> Timeouts:
        """They come from the settings, which a rerun does not have."""
        return Timeouts(
            look_up("the usual timeout", lambda: float(self.timeouts.usual), 0.0),
            look_up("the longest timeout", lambda: float(self.timeouts.longest), 0.0),
        )

    def _folder(self, call: BashCall, run: Run) -> Path:
        return self.places.locate(call.cwd or "", run.started.workspace)
