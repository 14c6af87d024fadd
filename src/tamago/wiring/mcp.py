"""Wires the MCP servers of `mcp.json`. Each is a skill, whose tools reading it unlocks."""

import asyncio
import os
from functools import partial

from tamago.adapters.mcp.config import Config, Server, read_config
from tamago.adapters.mcp.servers import Servers
from tamago.app import App, Finding
from tamago.application.agent.setups import with_servers
from tamago.application.engine.run import Origin
from tamago.application.tools.tool import to_nobody
from tamago.domain.agent.setup import Setup
from tamago.domain.errors import Failed
from tamago.wiring.workspace import documents, launcher

CHECK_SECONDS = 20


def install(app: App) -> None:
    _config(app)  # Its secrets must be known before any input is recorded.
    seconds = app.settings.chosen_timeout or 120
    servers = Servers(
        partial(_config, app), partial(_prepared, app), app.redactor, seconds, documents(app)
    )
    app.toolbox.add(servers.spec.name, servers, to_nobody)
    app.toolbox.finders.append(servers.find)
    app.setups.after_skills.append(partial(_with_servers, app))
    app.checks.append(partial(_check, app, servers))
    app.closers.append(servers.close)


def _config(app: App) -> Config:
    config = read_config(app.settings.config_base, app.settings.workspace)
    if config.secrets:
        app.redactor.learn(config.secrets)
    return config


def _prepared(app: App, server: Server) -> Server:
    if not server.command:
        return server
    tools = launcher(app)
    command, *args = tools.argv(server.command, *server.args)
    # Outside the sandbox, a file that the model wrote must not stand in for the server's code.
    home = app.settings.workspace if tools.sandbox else app.settings.config_base
    cwd = str(home / os.path.expanduser(server.cwd))  # noqa: PTH111 (Path's raises for `~typo`)
    return Server(command=command, args=tuple(args), env=tools.environment() | server.env, cwd=cwd)


def _with_servers(app: App, setup: Setup, origin: Origin) -> Setup:
    config = _config(app)
    if origin.started.guest or not (config.servers or config.problems):
        return setup
    return with_servers(setup, config.skills, config.problems)


async def _check(app: App, servers: Servers) -> list[Finding]:
    async def tried(name: str) -> Finding:
        try:
            tools = (await asyncio.wait_for(servers.read(name), CHECK_SECONDS)).unlocks
        except TimeoutError:
            return Finding("MCP", "error", f"{name} did not answer within {CHECK_SECONDS} seconds.")
        except Failed as error:
            return Finding("MCP", "error", str(error))
        return Finding("MCP", "ok", f"{name} has {len(tools)} tools")

    config = _config(app)
    broken = [Finding("MCP", "error", problem) for problem in config.problems]
    return broken + await asyncio.gather(*map(tried, config.servers))
