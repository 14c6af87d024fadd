"""Wires tama projects: reading them, their tools, and starting their agents from a chat."""

import os
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from tamago.adapters.fronts.terminal.debugger import inspect_call, review_agent
from tamago.adapters.projects.files import MANIFEST
from tamago.adapters.projects.listing import described_agents
from tamago.adapters.projects.tools import ALIASES, HttpTools
from tamago.adapters.prompts import builtin_prompts
from tamago.adapters.providers.presets import PRESETS
from tamago.adapters.workspace.places import real
from tamago.app import App
from tamago.application.agent.projects import Projects, project_channel, share_memory
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Tool, TypedTool, to_nobody
from tamago.domain.errors import UsageError
from tamago.domain.history.revisions import project_with_options
from tamago.domain.patterns.debugging import InspectCall, ReviewAgent
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.project import ProjectRead, ReadProject
from tamago.domain.patterns.shared_memory import ShareMemory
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
    app.toolbox.finders.append(lru_cache(partial(_aliased, app)))
    http = HttpTools(os.environ, partial(_own_keys, app.settings), partial(guard_for, app))
    for name, tool in http.tools().items():
        app.toolbox.add(name, tool, to_nobody)
    app.runner.performers.update(
        {
            ReadProject: partial(_read_project, app),
            ShareMemory: share_memory,
            InspectCall: inspect_call,
            ReviewAgent: review_agent,
        }
    )
    app.setups.after_skills.append(_projects(app).offer_to_chat)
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
    """Gives the start of a run and its channel. Raises UsageError if there is no agent to start."""
    from tamago.adapters.projects.loading import entry_of

    root = app.settings.workspace if project is None else real(Path(project).expanduser())
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder.")
    folder = open_folder(app, root)
    entry, approval = entry_of(folder, agent), app.settings.approval
    started = TaskStarted(input=task, agent=entry, workspace=str(root), approval=approval)
    return started, project_channel(folder.manifest.name)


def read_project(app: App, agent: str, workspace: str, *, offline: bool = False) -> ProjectRead:
    """Reads the agent and all it can reach, from the workspace or the config folder. It blocks."""
    from tamago.adapters.projects.loading import load_project

    roots = [Path(workspace), app.settings.config_base]
    if not (roots[0] / MANIFEST).exists():
        roots.reverse()
    folders = [open_folder(app, root) for root in roots]
    project, tools = load_project(folders, agent, app.setups.base, offline=offline)
    return ProjectRead(project=project.but(setup=_projects(app).equip(project.setup, tools)))


def _aliased(app: App, alias: str) -> Tool | None:
    """Gives a built-in tool under tama's name for it."""
    if alias not in ALIASES:
        return None
    return replace(cast(TypedTool[Any], app.toolbox.tools[ALIASES[alias]]), name=alias)


def _projects(app: App) -> Projects:
    described = partial(described_agents, app.settings.config_base)
    return Projects(app.toolbox, partial(builtin_prompts, "patterns"), described, _TAMA_TOOLS)


def _own_keys(settings: Settings) -> set[str]:
    given = (
        key.get_secret_value() for key in (settings.llm_api_key, settings.telegram_token) if key
    )
    names = [preset.key_variable for preset in PRESETS.values()]
    names += [name for name in os.environ if name.startswith("TAMA_") and name.endswith("_KEY")]
    return {*given, *(os.environ.get(name, "").strip() for name in names)}


async def _read_project(app: App, effect: ReadProject, run: Run, address: str) -> ProjectRead:
    read = await app.store.do(lambda: read_project(app, effect.agent, run.started.workspace))
    if isinstance(run.started, TaskStarted) and run.started.options:
        return ProjectRead(project=project_with_options(read.project, run.started.options))
    return read
