"""Wires the file tools, the skill groups and the preferences."""

from functools import partial
from pathlib import Path

from tamago.adapters.commands.accepting import accepted
from tamago.adapters.commands.folders import folder_of_commands
from tamago.adapters.documents.read_file import FileReader
from tamago.adapters.documents.reader import Documents
from tamago.adapters.library.instructions import workspace_instructions
from tamago.adapters.library.preferences import all_preference_problems, channel_preferences
from tamago.adapters.library.skill_groups import (
    all_skills,
    channel_skills,
    unloaded_skills,
)
from tamago.adapters.library.watching import Watched
from tamago.adapters.prompts import builtin_prompts
from tamago.adapters.secret_names import is_secret
from tamago.adapters.workspace.files import Files
from tamago.adapters.workspace.launcher import Launcher
from tamago.adapters.workspace.places import Places
from tamago.adapters.workspace.risks import FileRisks
from tamago.adapters.workspace.scratch_disk import spelled_out
from tamago.adapters.workspace.tools import WorkspaceTools
from tamago.app import App, Finding
from tamago.application.agent.manual import Manual
from tamago.application.engine.run import Origin
from tamago.domain.agent.setup import Document, Setup, Skill
from tamago.domain.learning import LEARNED
from tamago.settings import Section


class SandboxSettings(Section):
    """Set by the container image: the program that runs tools as their user, and that home."""

    sandbox: str | None = None
    sandbox_home: Path | None = None


def launcher(app: App) -> Launcher:
    return Launcher(
        app.redactor,
        is_secret,
        app.settings.tool_env,
        app.settings.section(SandboxSettings).sandbox,
    )


def files(app: App) -> Files:
    return Files(launcher(app), app.settings.database, app.disk)


def documents(app: App) -> Documents:
    return Documents(launcher(app))


def places(app: App) -> Places:
    if app.disk:
        return Places(app.disk.config, app.disk.home, spelled_out)
    return Places(app.settings.config_base, app.settings.section(SandboxSettings).sandbox_home)


def file_risks(app: App) -> FileRisks:
    return FileRisks(places(app), app.confining)


def install(app: App) -> None:
    app.toolbox.add("read_file", FileReader(files(app), documents(app), file_risks(app)).tool())
    writing = partial(accepted, folder_of_commands(app.settings.database))
    tools = WorkspaceTools(files(app), places(app), file_risks(app), writing)
    for name, tool in tools.table().items():
        app.toolbox.add(name, tool)
    config = app.settings.config_base
    app.setups.stages.append(_Library(config / "skills", config / "preferences").added_to)
    app.setups.stages.append(partial(_with_instructions, app, Watched()))
    manual = Manual(app.setups.base.but(prompts=builtin_prompts("manual")), str(config))
    app.setups.after_skills.append(manual.added_to)
    app.checks.append(partial(_check_library, config / "skills", config / "preferences"))


class _Library:
    def __init__(self, skills: Path, preferences: Path) -> None:
        self._skills, self._preferences = skills, preferences
        self._loaded = Watched[tuple[tuple[Skill, ...], tuple[str, ...]]]()
        self._documents = Watched[tuple[tuple[Document, ...], tuple[str, ...]]]()

    def added_to(self, setup: Setup, origin: Origin) -> Setup:
        channel, source = origin.channel, origin.channel.partition("/")[0]
        loaded, broken = self._loaded.get(source, partial(channel_skills, self._skills, source))
        cascade = partial(channel_preferences, self._preferences, channel)
        preferences, unread = self._documents.get(channel, cascade)
        if origin.started.guest:
            loaded = tuple(skill for skill in loaded if not skill.learned)
            preferences = tuple(p for p in preferences if not p.name.startswith(f"{LEARNED}/"))
        return setup.but(
            skills=setup.skills + loaded,
            preferences=setup.preferences + preferences,
            problems=setup.problems + broken + unread,
        )


def _with_instructions(
    app: App, kept: Watched[tuple[str, tuple[str, ...]]], setup: Setup, origin: Origin
) -> Setup:
    workspace = origin.started.workspace
    if origin.started.guest or not workspace:
        return setup
    text, problems = kept.get(workspace, partial(workspace_instructions, workspace, app.redactor))
    if not (text or problems):
        return setup
    return setup.but(instructions=text, problems=setup.problems + problems)


async def _check_library(skills: Path, preferences: Path) -> list[Finding]:
    uris, broken = all_skills(skills)
    return [
        Finding("Skills", "ok", f"{len(uris)} in {skills}"),
        *(Finding("Skills", "error", problem) for problem in sorted(broken)),
        *(Finding("Skills", "warning", stray) for stray in unloaded_skills(skills)),
        *(Finding("Preferences", "error", p) for p in sorted(all_preference_problems(preferences))),
    ]
