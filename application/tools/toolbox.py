"""The table of tools, and the performers that call them."""

from collections.abc import Callable

from tamago.application.engine.run import UNKNOWN, Origin, Run
from tamago.application.tools.tool import LastingTool, Offer, Tool, to_owners
from tamago.domain.agent.stubs import PART, REOPEN, ResultKept, in_parts
from tamago.domain.agent.tool_use import READ_SKILL, describe
from tamago.domain.engine.collecting import CollectResult
from tamago.domain.engine.events import Event
from tamago.domain.errors import Failed
from tamago.domain.messages import ToolSpec
from tamago.domain.redaction import MARKER
from tamago.domain.text import OUTPUT_LIMIT, clip
from tamago.domain.tools import CallTool, ToolReturned


class Toolbox:
    def __init__(self) -> None:
        self.tools: dict[str, Tool] = {}
        self.finders: list[Callable[[str], Tool | None]] = []
        """For tools that are only known by name once they are called."""
        self._offers: dict[str, Offer] = {}

    def add(self, name: str, tool: Tool, offer: Offer = to_owners) -> None:
        self.tools[name] = tool
        self._offers[name] = offer

    def spec(self, name: str) -> ToolSpec:
        if tool := self._known(name):
            return tool.spec
        raise Failed(f"There is no tool named {name}.")

    def specs(self) -> list[ToolSpec]:
        """Gives every tool's spec. That is slow the first time, since it builds their schemas."""
        return [tool.spec for tool in self.tools.values()]

    def offered(self, origin: Origin) -> tuple[ToolSpec, ...]:
        return tuple(self.tools[name].spec for name, offer in self._offers.items() if offer(origin))

    async def call(self, effect: CallTool, run: Run, address: str) -> ToolReturned:
        tool = self.find(effect.name, run)
        if tool is None:
            raise Failed(f"The tool {effect.name} is no longer available.")
        if MARKER in effect.arguments and not effect.repeatable:
            raise Failed(
                f"Nothing ran: {MARKER} stands for a secret, and writing it would destroy the real "
                "value. Change only the other lines."
            )
        try:
            if isinstance(tool, LastingTool):
                result = await tool.begin(effect.arguments, run, address)
            else:
                result = await tool.call(effect.arguments, run)
        except Failed as error:
            result = ToolReturned(text=str(error), ok=False)
        return _as_shown(result, effect, run)

    async def collect(self, effect: CollectResult, run: Run, address: str) -> Event:
        """Gives the real result of a call that a crash interrupted, if its tool still has it."""
        call = effect.action
        if not isinstance(call, CallTool):
            return UNKNOWN
        tool = self.find(call.name, run)
        if not isinstance(tool, LastingTool):
            return UNKNOWN
        result = await tool.collect(call.arguments, run, address)
        return _as_shown(result, call, run)

    def find(self, name: str, run: Run) -> Tool | None:
        return run.functions.get(name) or self._known(name)

    def _known(self, name: str) -> Tool | None:
        found = (find(name) for find in self.finders)
        return self.tools.get(name) or next(filter(None, found), None)


def _as_shown(result: ToolReturned, call: CallTool, run: Run) -> ToolReturned:
    """Redacts a result, and cuts a long one. The whole is recorded, for `reopen` to show."""
    text = run.redactor.text(result.text)
    if call.name == READ_SKILL.name or len(text.encode()) <= OUTPUT_LIMIT:
        return result.but(text=text)
    parts = in_parts(describe(call.name, call.arguments), text)
    run.record(ResultKept(originals=parts, guest=run.started.guest))
    way = f"[To read it in {len(parts)} parts, use reopen with id={parts[0].id}.]"
    return result.but(text=f"{clip(text, PART)}\n{way}", unlocks=(*result.unlocks, REOPEN))
