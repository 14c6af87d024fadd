"""The tool with which the model proposes a skill or a preference."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import Field

from tamago.application.engine.run import Origin, Run
from tamago.application.learning.library import Library
from tamago.application.tools.tool import Parameters, parsed_arguments, tool_spec
from tamago.domain.agent.setup import Setup
from tamago.domain.errors import Failed
from tamago.domain.learning import Kind, LibraryChanged, checked_name, shown, was_shown
from tamago.domain.tools import Risk, RiskAssessed, ToolReturned, ToolSpec

NAME = "learn"


class Lesson(Parameters):
    kind: Kind
    name: str = Field(description="Such as weekly-report. A name in use replaces its text.")
    description: str = Field("", max_length=1024, description="A skill's job, and when to load it.")
    text: str = Field(min_length=1, max_length=12_000, description="Markdown, no front matter.")


@dataclass(eq=False, repr=False)
class LearnTool:
    library: Library

    @cached_property
    def spec(self) -> ToolSpec:
        description = "Propose a skill or a preference. The owner sees the diff and decides."
        return tool_spec(NAME, description, Lesson).but(always_asks=True)

    def added_to(self, setup: Setup, origin: Origin) -> Setup:
        """Puts the tool where reading the manual unlocks it."""
        return setup if origin.started.guest else setup.but(locked=(*setup.locked, self.spec))

    def risk(self, arguments: str, run: Run) -> Risk:
        if run.started.guest:
            raise Failed("Only an owner's turn can change skills or preferences.")
        lesson = parsed_arguments(NAME, Lesson, arguments)
        action = f"learn a {lesson.kind}"
        return Risk(action=action, subject=checked_name(lesson.name), kind="instructions")

    async def preview(self, arguments: str, run: Run) -> str:
        return shown(await self._proposal(arguments), room=0)

    async def call(self, arguments: str, run: Run) -> ToolReturned:
        change = await self._proposal(arguments)
        previews = [e.event.preview for e in run.entries if isinstance(e.event, RiskAssessed)]
        if not (previews and was_shown(change, previews[-1])):
            raise Failed("The file was edited after the owner saw the diff. Propose it again.")
        done = await self.library.accept(change, run)
        return ToolReturned(text="Accepted. It applies from the next turn.", lasting=(done,))

    async def _proposal(self, arguments: str) -> LibraryChanged:
        lesson = parsed_arguments(NAME, Lesson, arguments)
        return await self.library.to_write(**dict(lesson))
