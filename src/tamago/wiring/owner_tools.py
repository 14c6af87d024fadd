"""Wires the Python tools in the config folder."""

import asyncio
from functools import partial
from pathlib import Path

from tamago.adapters.owner_tools import OwnerTools
from tamago.app import App, Finding
from tamago.application.engine.run import Origin
from tamago.application.tools.tool import Tool
from tamago.domain.agent.setup import Setup
from tamago.domain.agent.stubs import REOPEN
from tamago.domain.agent.tool_use import READ_SKILL

_IN_WORKFLOWS = (READ_SKILL.name, REOPEN.name, "start", "finish")
"""The tools that workflows answer themselves."""


def install(app: App) -> None:
    def taken(name: str) -> bool:
        return name in app.toolbox.tools or name in _IN_WORKFLOWS

    tools = OwnerTools(app.settings.config_base / "tools", taken)
    app.setups.after_skills.append(partial(_added_to, app, tools))
    app.toolbox.finders.append(partial(_find, app, tools))
    app.checks.append(partial(_check, app, tools))


def _added_to(app: App, tools: OwnerTools, setup: Setup, origin: Origin) -> Setup:
    if origin.started.guest:
        return setup
    found, problems = tools.scan(Path(origin.started.workspace or app.settings.workspace))
    if not (found or problems):
        return setup
    return setup.but(
        tools=(*setup.tools, *(tool.spec for tool in found if not setup.tool(tool.spec.name))),
        problems=(*setup.problems, *problems),
    )


def _find(app: App, tools: OwnerTools, name: str) -> Tool | None:
    """A resumed run has its setup from the record, so nothing may have been loaded yet."""
    if name not in tools.tools:
        tools.scan(app.settings.workspace)
    return tools.tools.get(name)


async def _check(app: App, tools: OwnerTools) -> list[Finding]:
    found, problems = await asyncio.to_thread(tools.scan, app.settings.workspace)
    names = ", ".join(tool.spec.name for tool in found)
    errors = [Finding("Python tools", "error", problem) for problem in problems]
    return [Finding("Python tools", "ok", names), *errors] if found else errors
