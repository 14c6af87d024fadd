"""Wires the shell and file tools, the skill groups and the preferences."""

from pathlib import Path

from tamago.adapters.workspace.files import Files
from tamago.adapters.workspace.launcher import Launcher
from tamago.adapters.workspace.places import Places
from tamago.adapters.workspace.shell import Bash
from tamago.adapters.workspace.tools import WorkspaceTools
from tamago.app import App
from tamago.settings import Section, is_secret


class SandboxSettings(Section):
    """Set by the container image: the program that runs tools as their user, and that home."""

    sandbox: str | None = None
    sandbox_home: Path | None = None


def launcher(app: App) -> Launcher:
    return Launcher(app.redactor, is_secret, app.settings.tool_env, SandboxSettings.load().sandbox)


def files(app: App) -> Files:
    return Files(launcher(app), app.settings.database)


def places(app: App) -> Places:
    return Places(app.settings.config_base, SandboxSettings.load().sandbox_home)


def install(app: App) -> None:
    timeout = app.settings.command_timeout
    bash = Bash(launcher(app), timeout)
    app.closers.append(bash.close)
    tools = WorkspaceTools(app.shell or bash, files(app), places(app), timeout)
    for name, tool in tools.table().items():
        app.toolbox.add(name, tool)
