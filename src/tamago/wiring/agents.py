"""Wires tama projects: reading them, their tools, and starting their agents from a chat."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from tamago.adapters.fronts.terminal.debugger import inspect_call, review_agent
from tamago.adapters.projects.files import MANIFEST
from tamago.adapters.projects.listing import described_agents
from tamago.adapters.projects.tools import ALIASES, Http
from tamago.adapters.prompts import builtin_prompts
from tamago.adapters.providers.presets import PRESETS
from tamago.adapters.workspace.places import real
from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Origin, Run
from tamago.application.tools.tool import TypedTool, to_nobody
from tamago.domain.agent.messages import ToolSpec
from tamago.domain.agent.setup import Setup, Skill
from tamago.domain.errors import UsageError
from tamago.domain.patterns.debugging import InspectCall, ReviewAgent
from tamago.domain.patterns.delegation import RUN_AGENT
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.project import Project, ProjectRead, ReadProject
from tamago.domain.patterns.shared_memory import MemoryShared, ShareMemory, share
from tamago.domain.patterns.toolkit import HTTP_TOOLS, MEMORY_TOOLS
from tamago.projections.agents import AGENTS
from tamago.projections.trust import TRUST, trusted_urls
from tamago.settings import Settings
from tamago.wiring.web import guard_for

if TYPE_CHECKING:
    from tamago.adapters.projects.folder import ProjectFolder

_TAMA_TOOLS = {*ALIASES, *HTTP_TOOLS, *MEMORY_TOOLS}


def install(app: App) -> None:
    app.database.projections += [AGENTS, TRUST]
    for alias, name in ALIASES.items():
        original = cast(TypedTool[Any], app.toolbox.tools[name])
        app.toolbox.add(alias, replace(original, name=alias), to_nobody)
    for name, tool in Http(os.environ, partial(_own_keys, app.settings), guard_for).tools().items():
        app.toolbox.add(name, tool, to_nobody)
    app.runner.performers.update(
        {
            ReadProject: partial(_read_project, app),
            ShareMemory: _share,
            InspectCall: inspect_call,
            ReviewAgent: review_agent,
        }
    )
    app.setups.stages.append(partial(_for_chat, app))
    app.commands.add(ChatCommand("run", "Give a task to an agent", argument="NAME TASK"))


def open_folder(app: App, root: Path) -> "ProjectFolder":
    from tamago.adapters.projects.folder import ProjectFolder

    return ProjectFolder(
        root,
        os.environ,
        model=app.settings.llm_model,
        config_base=app.settings.config_base,
        trusts=lambda url: url in trusted_urls(app.database, str(root)),
    )


def task_for(
    app: App, task: str, *, project: str | os.PathLike[str] | None = None, agent: str | None = None
) -> tuple[TaskStarted, str]:
    """The start of a run and its channel. Raises UsageError if there is no agent to start."""
    root = app.settings.workspace if project is None else real(Path(project).expanduser())
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder.")
    folder = open_folder(app, root)
    if not agent and not folder.files:
        advice = f"Go to the folder with your {MANIFEST}, or make one with `tamago init NAME`."
        raise UsageError(f"{root} has no agents. {advice}")
    entry = agent or folder.entry()
    folder.require_sound()
    started = TaskStarted(
        input=task, agent=entry, workspace=str(root), approval=app.settings.approval
    )
    name = "".join(c if c.isalnum() else "-" for c in folder.manifest.name[:60])
    return started, f"project/{name or 'unnamed'}"


def read_project(app: App, agent: str, workspace: str, *, offline: bool = False) -> ProjectRead:
    """The agent and all it can reach, from the workspace or else the config folder. Blocks."""
    roots = [Path(workspace), app.settings.config_base]
    if not (roots[0] / MANIFEST).exists():
        roots.reverse()
    folders = [open_folder(app, root) for root in roots]
    for folder in folders:
        if entry := folder.find(agent):
            folder.read(entry)
            if not offline:
                folder.check_environment()
            folder.require_sound()
            skills = tuple(folder.skills.used.values())
            setup = app.setups.base.but(
                prompts=app.setups.base.prompts + builtin_prompts("patterns"),
                skills=skills,
                locked=_specs(app, skills),
                problems=tuple(problem.shown(running=True) for problem in folder.problems),
            )
            agents = tuple(folder.agents.values())
            project = Project(root=str(folder.root), entry=entry, agents=agents, setup=setup)
            return ProjectRead(project=project)
    names = ", ".join(name for folder in folders for name in folder.files) or "none"
    raise UsageError(f"{folders[0].missing(agent)} The agents are: {names}.")


def _specs(app: App, skills: tuple[Skill, ...]) -> tuple[ToolSpec, ...]:
    from tamago.adapters.projects.skills import UNLOCKABLE

    names = dict.fromkeys(name for skill in skills for name in skill.tools if name in UNLOCKABLE)
    return tuple(MEMORY_TOOLS.get(name) or app.toolbox.tools[name].spec for name in names)


def _for_chat(app: App, setup: Setup, origin: Origin) -> Setup:
    if origin.started.guest:
        return setup
    described = described_agents(app.settings.config_base, origin.started.workspace)
    skills = tuple(skill for skill in setup.skills if not _TAMA_TOOLS.isdisjoint(skill.tools))
    if not described and not skills:
        return setup
    lines = "".join(f"\n- {name}: {text}" for name, text in described.items())
    starter = (RUN_AGENT.but(description=RUN_AGENT.description + lines),) if described else ()
    return setup.but(
        prompts=setup.prompts + builtin_prompts("patterns"),
        tools=setup.tools + starter,
        locked=setup.locked + tuple(s for s in _specs(app, skills) if s.name in _TAMA_TOOLS),
    )


def _own_keys(settings: Settings) -> set[str]:
    given = (
        key.get_secret_value() for key in (settings.llm_api_key, settings.telegram_token) if key
    )
    names = [preset.key_variable for preset in PRESETS.values()]
    names += [name for name in os.environ if name.startswith("TAMA_") and name.endswith("_KEY")]
    return {*given, *(os.environ.get(name, "").strip() for name in names)}


async def _read_project(app: App, effect: ReadProject, run: Run, address: str) -> ProjectRead:
    return await app.store.do(lambda: read_project(app, effect.agent, run.started.workspace))


async def _share(effect: ShareMemory, run: Run, address: str) -> MemoryShared:
    # Nothing is awaited between the fold and its event, so parallel appends cannot interleave.
    return share(effect, run.entries)
