"""Wires the Python tools in the config folder."""

from tamago.adapters.owner_tools import OwnerTools
from tamago.app import App
from tamago.domain.agent.stubs import REOPEN
from tamago.domain.agent.tool_use import READ_SKILL

_IN_WORKFLOWS = (READ_SKILL.name, REOPEN.name, "start", "finish")
"""The tools that workflows answer themselves."""


def install(app: App) -> None:
    def taken(name: str) -> bool:
        return name in app.toolbox.tools or name in _IN_WORKFLOWS

    tools = OwnerTools(app.settings.config_base / "tools", app.settings.workspace, taken)
    app.setups.after_skills.append(tools.added_to)
    app.toolbox.finders.append(tools.find)
    app.checks.append(tools.check)
