"""What `--current` brings into a recorded run: today's skills, preferences, agents and prompts.

The models, the tools and the MCP servers stay as they were recorded.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tamago.app import App
from tamago.application.forks import FORKS
from tamago.application.replay import Swaps
from tamago.application.run import Origin
from tamago.domain.errors import TamagoError
from tamago.domain.events import Event, RunStarted, StepInterrupted
from tamago.domain.kit import READ_SKILL
from tamago.domain.patterns.delegation import RUN_AGENT
from tamago.domain.patterns.project import Agent, Project, ProjectRead, ReadProject
from tamago.domain.setup import ReadSetup, Setup, SetupRead
from tamago.features.agents import read_project


def current_swaps(app: App, *, foreign: bool = False, live: bool = False) -> Swaps:
    """The paths in a `foreign` run, one from a recording, give way to this process's workspace.

    Only a run that goes on `live` needs the variables and models that its agents name.
    """

    def setup(effect: ReadSetup, recorded: Event, origin: Origin) -> Event:
        if not isinstance(recorded, SetupRead):
            return recorded
        if effect.bare:
            return SetupRead(setup=_updated(recorded.setup, app.setups.base))
        return SetupRead(setup=_chat(recorded.setup, app.setups.for_chat(origin)))

    def project(effect: ReadProject, recorded: Event, origin: Origin) -> Event:
        today = read_project(app, effect.agent, origin.started.workspace, offline=not live)
        if not isinstance(recorded, ProjectRead):
            return today
        return ProjectRead(project=_project(recorded.project, today.project))

    # A history has few different setups, so the files are read only a few times.
    @lru_cache(maxsize=64)
    def read(swap: Callable[..., Event], effect: Event, recorded: Event, origin: Origin) -> Event:
        try:
            return app.redactor.value(swap(effect, recorded, origin))
        except TamagoError as error:
            return StepInterrupted(cause="failed", detail=app.redactor.text(str(error)))

    def placed(swap: Callable[..., Event]) -> Callable[[Any, Any, Origin], Event]:
        def swapped(effect: Event, recorded: Event, origin: Origin) -> Event:
            workspace = str(app.settings.workspace) if foreign else origin.started.workspace
            started = RunStarted(input="", workspace=workspace, guest=origin.started.guest)
            return read(swap, effect, recorded, Origin(origin.channel.removeprefix(FORKS), started))

        return swapped

    return {ReadSetup: placed(setup), ReadProject: placed(project)}


def _updated(recorded: Setup, today: Setup) -> Setup:
    servers = (skill for skill in recorded.skills if skill.remote)
    skills = [next(servers, None) if skill.remote else skill for skill in today.skills]
    return recorded.but(
        prompts=today.prompts,
        preferences=today.preferences,
        skills=(*filter(None, skills), *servers),
        locked=recorded.locked + tuple(new for new in today.locked if not recorded.tool(new.name)),
    )


def _chat(recorded: Setup, today: Setup) -> Setup:
    """Two of a turn's tools only stand for files: those that list agents and load skills."""
    setup = _updated(recorded, today)
    tools = [tool for tool in setup.tools if tool.name not in (RUN_AGENT.name, READ_SKILL.name)]
    tools += [tool for tool in today.tools if tool.name == RUN_AGENT.name]
    if any(skill.description for skill in setup.skills):
        tools.append(recorded.tool(READ_SKILL.name) or READ_SKILL)
    return setup.but(tools=tuple(tools))


def _project(recorded: Project, today: Project) -> Project:
    models = {(a.name, prompt.name): prompt.model for a in recorded.agents for prompt in a.prompts}

    def as_recorded(agent: Agent) -> Agent:
        prompts = (p.but(model=models.get((agent.name, p.name), p.model)) for p in agent.prompts)
        return agent.but(prompts=tuple(prompts))

    agents = tuple(map(as_recorded, today.agents))
    return today.but(agents=agents, setup=_updated(recorded.setup, today.setup))
