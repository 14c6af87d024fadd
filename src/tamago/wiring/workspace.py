"""Wires the file tools, the skill groups and the preferences."""

from functools import partial
from pathlib import Path

from tamago.adapters.commands.accepting import accepted
from tamago.adapters.commands.folders import folder_of_commands
from tamago.adapters.documents.read_file import FileReader
from tamago.adapters.documents.reader import Documents
from tamago.adapters.library.stages import LibraryStages
from tamago.adapters.prompts import builtin_prompts
from tamago.adapters.secret_names import is_secret
from tamago.adapters.workspace.files import Files
from tamago.adapters.workspace.launcher import Launcher
from tamago.adapters.workspace.places import Places
from tamago.adapters.workspace.risks import FileRisks
from tamago.adapters.workspace.scratch_disk import as_recorded
from tamago.adapters.workspace.tools import WorkspaceTools
from tamago.app import App
from tamago.application.agent.manual import Manual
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
        return Places(app.disk.config, app.disk.home, as_recorded)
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
    library = LibraryStages(config, app.redactor)
    app.setups.stages += [library.with_skills_and_preferences, library.with_instructions]
    manual = Manual(app.setups.base.but(prompts=builtin_prompts("manual")), str(config))
    app.setups.after_skills.append(manual.added_to)
    app.checks.append(library.check)
