"""`run --debug`: pauses before each model call and after each agent."""

from collections.abc import Callable
from datetime import datetime

from tamago.adapters.fronts.terminal.agent_tree import TreeAudience
from tamago.application.engine.run import Run
from tamago.domain.history.describing import request_text
from tamago.domain.messages import Request
from tamago.domain.patterns.debugging import AgentReviewed, CallInspected, InspectCall, ReviewAgent
from tamago.domain.patterns.tree import place_of
from tamago.domain.text import clip

PREVIEW = 800


class Debugger(TreeAudience):
    """Pauses a run for the user. At the end of the input it stops pausing, and the run goes on."""

    def __init__(self, now: Callable[[], datetime]) -> None:
        super().__init__(now, live=False)
        self._pausing = True

    async def inspect(self, request: Request, run: Run, address: str) -> CallInspected:
        async with self.turn_to_ask:
            title = f"{place_of(address)} is about to call {request.model.name}"
            gist = request.but(tools=(), messages=request.messages[-1:])
            self._show(title, clip(request_text(gist), 2 * PREVIEW))
            menu = "[Enter] send  [e] edit the system prompt  [f] full request"
            if await self._choice(run, menu, "e", request_text(request)):
                return CallInspected(system=await self._typed())
            return CallInspected()

    async def review(self, held: ReviewAgent, run: Run, address: str) -> AgentReviewed:
        async with self.turn_to_ask:
            self._show(f"{place_of(address)} finished with {held.key}", clip(held.value, PREVIEW))
            menu = "[Enter] go on  [r] run it again  [f] full value"
            return AgentReviewed(retry=await self._choice(run, menu, "r", held.value))

    def _show(self, title: str, text: str) -> None:
        if self._pausing:
            self.screen.note(title, "question")
            self.screen.note(text)

    async def _choice(self, run: Run, menu: str, letter: str, full: str) -> bool:
        """Whether the user chose `letter`."""
        while self._pausing:
            self.screen.note(f"{menu}  [c] stop pausing  [q] quit", "action")
            line = await self.keyboard.line()
            typed = "c" if line is None else line.strip().lower()[:1]
            if typed in ("", letter):
                return typed == letter
            if typed == "f":
                self.screen.note(full)
            if typed == "q":
                run.stop()
            self._pausing = typed not in ("c", "q")
        return False

    async def _typed(self) -> str:
        self.screen.note(
            "Type the new system prompt. End with a line that is only a dot.", "action"
        )
        lines = []
        while (line := await self.keyboard.line()) not in (None, "."):
            lines.append(line or "")
        return "\n".join(lines).strip()


async def inspect_call(effect: InspectCall, run: Run, address: str) -> CallInspected:
    """A debugged run that is resumed without the debugger simply goes on."""
    if isinstance(run.audience, Debugger):
        return await run.audience.inspect(effect.request, run, address)
    return CallInspected()


async def review_agent(effect: ReviewAgent, run: Run, address: str) -> AgentReviewed:
    if isinstance(run.audience, Debugger):
        return await run.audience.review(effect, run, address)
    return AgentReviewed()
