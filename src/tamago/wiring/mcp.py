"""Wires the MCP servers of `mcp.json`. Each is a skill, whose tools reading it unlocks."""

from functools import partial

from tamago.adapters.mcp.config import Config, Server, read_config
from tamago.adapters.mcp.servers import Servers
from tamago.app import App
from tamago.application.tools.tool import to_nobody
from tamago.wiring.workspace import documents, launcher


def install(app: App) -> None:
    _config(app)  # Its secrets must be known before any input is recorded.
    seconds = app.settings.chosen_timeout or 120
    servers = Servers(
        partial(_config, app), partial(_prepared, app), app.redactor, seconds, documents(app)
    )
    app.toolbox.add(servers.spec.name, servers, to_nobody)
    app.toolbox.finders.append(servers.find)
    app.setups.after_skills.append(servers.added_to)
    app.checks.append(servers.check)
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
    cwd = str(home / server.cwd)
    return Server(command=command, args=tuple(args), env=tools.environment() | server.env, cwd=cwd)
