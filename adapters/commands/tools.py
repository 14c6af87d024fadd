"""The `bash` tool."""

from dataclasses import dataclass
from pathlib import Path

from pydantic.json_schema import SkipJsonSchema

from tamago.adapters.workspace.places import Places, real
from tamago.application.engine.run import Run
from tamago.application.ports import Shell
from tamago.application.tools.tool import Parameters, Tool, TypedTool
from tamago.domain.tools import Risk, ToolReturned


class Command(Parameters):
    command: str
    cwd: str | SkipJsonSchema[None] = None


@dataclass(frozen=True)
class CommandTools:
    shell: Shell
    places: Places
    timeout: float

    def table(self) -> dict[str, Tool]:
        bash = "Run a shell command. It gets no input; long output is cut."
        return {"bash": TypedTool("bash", bash, Command, self._bash, self._risk)}

    async def _bash(self, call: Command, run: Run) -> ToolReturned:
        exited = await self.shell.run(call.command, cwd=str(self._folder(call, run)))
        output = exited.output.removesuffix("\n")
        if exited.status == 0:
            return ToolReturned(text=output)
        ending = f"[exit status {exited.status}]"
        if exited.status is None:
            ending = f"[timed out after {self.timeout:g} s (TAMAGO_COMMAND_TIMEOUT) and was ended]"
        return ToolReturned(text=f"{output}\n{ending}".lstrip("\n"), ok=False)

    def _risk(self, call: Command, run: Run) -> Risk:
        where = real(self._folder(call, run))
        elsewhere = "" if where == Path(run.started.workspace) else f"\n(in {where})"
        return Risk(action="run a command", subject=call.command + elsewhere)

    def _folder(self, call: Command, run: Run) -> Path:
        return self.places.locate(call.cwd or "", run.started.workspace)
