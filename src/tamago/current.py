"""What `--current` brings into a recorded run: today's skills, preferences, agents and prompts."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tamago.app import App
from tamago.application.replay import Swaps
from tamago.application.run import Origin
from tamago.domain.errors import TamagoError
from tamago.domain.events import Event, RunStarted, StepInterrupted
from tamago.domain.kit import READ_SKILL
from tamago.domain.setup import ReadSetup, Setup, SetupRead


def current_swaps(app: App, *, foreign: bool = False) -> Swaps:
    """The paths in a `foreign` run, one from a recording, give way to this process's workspace."""

    @lru_cache(maxsize=64)
    def chat_setup(origin: Origin) -> Setup:
        return app.redactor.value(app.setups.for_chat(origin))

    def setup(effect: ReadSetup, recorded: Event, origin: Origin) -> Event:
        if not isinstance(recorded, SetupRead):
            return recorded
        today = app.setups.base if effect.bare else chat_setup(origin)
        return SetupRead(setup=_updated(recorded.setup, today))

    def placed(swap: Callable[[Any, Event, Origin], Event]) -> Callable[[Any, Any, Origin], Event]:
        def swapped(effect: Any, recorded: Event, origin: Origin) -> Event:
            workspace = str(app.settings.workspace) if foreign else origin.started.workspace
            # Without the input, all turns of a channel look alike and its files are read once.
            started = RunStarted(input="", workspace=workspace, guest=origin.started.guest)
            try:
                return swap(effect, recorded, Origin(origin.channel, started))
            except TamagoError as error:
                return StepInterrupted(cause="failed", detail=str(error))

        return swapped

    return {ReadSetup: placed(setup)}


def _updated(recorded: Setup, today: Setup) -> Setup:
    """The model, the tools and the MCP servers stay as they were recorded."""
    skills = (
        *(skill for skill in today.skills if not skill.remote),
        *(skill for skill in recorded.skills if skill.remote),
    )
    tools = recorded.tools
    if (listed := any(skill.description for skill in skills)) != (
        any(skill.description for skill in recorded.skills)
    ):
        others = tuple(tool for tool in tools if tool.name != READ_SKILL.name)
        tools = (*others, READ_SKILL) if listed else others
    return recorded.but(
        prompts=today.prompts, preferences=today.preferences, skills=skills, tools=tools
    )
