"""Finds the agent that a run starts with, and reads all that it can reach."""

from collections.abc import Sequence

from tamago.adapters.projects.files import MANIFEST
from tamago.adapters.projects.folder import ProjectFolder
from tamago.adapters.projects.skills import UNLOCKABLE
from tamago.domain.agent.setup import Setup
from tamago.domain.errors import UsageError
from tamago.domain.patterns.project import Project


def entry_of(folder: ProjectFolder, agent: str | None) -> str:
    """Gives the named agent, or else the project's own entry. Raises UsageError without one."""
    if not agent and not folder.files:
        advice = f"Go to the folder with your {MANIFEST}, or make one with `tamago init NAME`."
        raise UsageError(f"{folder.root} has no agents. {advice}")
    entry = agent or folder.entry()
    folder.require_sound()
    return entry


def load_project(
    folders: Sequence[ProjectFolder], agent: str, base: Setup, *, offline: bool
) -> tuple[Project, list[str]]:
    """Reads the first folder that has the agent. Also names the tools that its skills unlock."""
    for folder in folders:
        if entry := folder.find(agent):
            folder.read(entry)
            if not offline:
                folder.check_environment()
            folder.require_sound()
            skills, agents = tuple(folder.skills.used.values()), tuple(folder.agents.values())
            problems = tuple(problem.shown(running=True) for problem in folder.problems)
            setup = base.but(skills=skills, problems=problems)
            tools = [name for skill in skills for name in skill.tools if name in UNLOCKABLE]
            return Project(root=str(folder.root), entry=entry, agents=agents, setup=setup), tools
    names = ", ".join(name for folder in folders for name in folder.files) or "none"
    raise UsageError(f"{folders[0].missing(agent)} The agents are: {names}.")
