"""The configured servers as tools: reading one lists its tools, and each can then be called."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from tamago.adapters.documents.reader import Documents
from tamago.adapters.mcp.config import Config, Server
from tamago.adapters.mcp.results import tool_result
from tamago.application.agent.setups import with_servers
from tamago.application.engine.run import Origin, Run
from tamago.application.upkeep.checks import Finding
from tamago.domain.agent.setup import Setup
from tamago.domain.agent.tool_use import READ_SKILL, arguments_in
from tamago.domain.errors import Failed
from tamago.domain.messages import ToolSpec
from tamago.domain.redaction import Redactor
from tamago.domain.text import clip, counted
from tamago.domain.tools import Risk, ToolReturned

if TYPE_CHECKING:
    from mcp import types

    from tamago.adapters.mcp.connection import Connection

CHECK_SECONDS = 20

LONGEST_DESCRIPTION = 4000


def tool_name(server: str, tool: str) -> str:
    """A name that every provider accepts, and that no other pair of names gives."""
    prefix = _fitted(server, r"[A-Za-z](?:_?[A-Za-z0-9-])*", 24) + "__"
    return prefix + _fitted(tool, r"[A-Za-z0-9_-]*", 64 - len(prefix))


def _fitted(name: str, allowed: str, room: int) -> str:
    if len(name) <= room and re.fullmatch(allowed, name):
        return name
    words = "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", name))[: room - 7].rstrip("_")
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=3).hexdigest()
    return f"{words or 'mcp'}_{digest}"


class Servers:
    """The servers, and the `read_skill` that opens one. `prepare` says how a program starts."""

    spec = READ_SKILL

    def __init__(
        self,
        config: Callable[[], Config],
        prepare: Callable[[Server], Server],
        redactor: Redactor,
        seconds: float,
        documents: Documents,
    ) -> None:
        self._config, self._prepare, self._seconds = config, prepare, seconds
        self._redactor, self.documents = redactor, documents
        self._connections: dict[str, Connection] = {}
        self._lives: set[asyncio.Task[None]] = set()

    def risk(self, arguments: str, run: Run) -> None:
        return None

    async def call(self, arguments: str, run: Run) -> ToolReturned:
        _require_owner(run)
        return await self.read(str(arguments_in(arguments).get("name")))

    async def read(self, server: str) -> ToolReturned:
        connection = await self.connection(server)
        from tamago.adapters.mcp.connection import MAX_TOOLS

        instructions, tools = await connection.tools()
        offered = (_spec(server, tool, self._redactor) for tool in tools[:MAX_TOOLS])
        specs = {spec.name: spec for spec in offered}
        instructions = clip(self._redactor.text(instructions))
        lines = [instructions, f"Now available: {', '.join(specs) or 'no tools'}."]
        if len(tools) > MAX_TOOLS:
            lines.append(f"The server has more tools than the limit of {MAX_TOOLS}.")
        return ToolReturned(text="\n\n".join(filter(None, lines)), unlocks=tuple(specs.values()))

    def find(self, name: str) -> "RemoteTool | None":
        """Finds a tool by its name alone, so that a resumed run has what it had unlocked."""
        named = (each for each in self._config().servers if name.startswith(tool_name(each, "")))
        return next((RemoteTool(self, server, name) for server in named), None)

    async def connection(self, name: str) -> "Connection":
        """Gives a server's open connection, or a new one after a failure or an edit."""
        if (entry := self._config().servers.get(name)) is None:
            raise Failed(f"mcp.json has no server named {name}.")
        # In a thread, since importing the SDK would hold up every chat for a second.
        await asyncio.to_thread(import_module, "tamago.adapters.mcp.connection")
        from tamago.adapters.mcp.connection import Connection

        server, known = self._prepare(entry), self._connections.get(name)
        if known and not known.closed and known.server == server:
            return known
        if known:
            known.close()
        fresh = self._connections[name] = Connection(name, server, self._seconds)
        self._lives.add(fresh.life)
        fresh.life.add_done_callback(self._lives.discard)
        return fresh

    def added_to(self, setup: Setup, origin: Origin) -> Setup:
        config = self._config()
        if origin.started.guest or not (config.servers or config.problems):
            return setup
        return with_servers(setup, config.skills, config.problems)

    async def check(self) -> list[Finding]:
        async def tried(name: str) -> Finding:
            try:
                tools = (await asyncio.wait_for(self.read(name), CHECK_SECONDS)).unlocks
            except TimeoutError:
                return Finding(
                    "MCP", "error", f"{name} did not answer within {CHECK_SECONDS} seconds."
                )
            except Failed as error:
                return Finding("MCP", "error", str(error))
            return Finding("MCP", "ok", f"{name} has {counted(len(tools), 'tool')}")

        config = self._config()
        broken = [Finding("MCP", "error", problem) for problem in config.problems]
        return broken + await asyncio.gather(*map(tried, config.servers))

    async def close(self) -> None:
        for connection in self._connections.values():
            connection.close()
        await asyncio.gather(*self._lives, return_exceptions=True)


@dataclass(frozen=True)
class RemoteTool:
    servers: Servers
    server: str
    name: str

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(name=self.name, description="")

    def risk(self, arguments: str, run: Run) -> Risk:
        action = f"use the MCP server {self.server}"
        return Risk(action=action, subject=f"{self.name} {arguments}", kind="remote")

    async def call(self, arguments: str, run: Run) -> ToolReturned:
        _require_owner(run)
        connection = await self.servers.connection(self.server)
        _, tools = await connection.tools()
        for tool in tools:
            if tool_name(self.server, tool.name) == self.name:
                result = await connection.call(tool.name, json.loads(arguments))
                return await tool_result(result, self.servers.documents)
        raise Failed(f"The MCP server {self.server} no longer has the tool {self.name}.")


def _require_owner(run: Run) -> None:
    if run.started.guest:
        raise Failed("Only an owner can use MCP servers.")


def _spec(server: str, tool: "types.Tool", redactor: Redactor) -> ToolSpec:
    # OpenAI refuses an object schema that has no `properties`.
    schema = {"type": "object", "properties": {}} | tool.input_schema
    schema.pop("$schema", None)
    return ToolSpec(
        name=tool_name(server, tool.name),
        description=clip(redactor.text(tool.description or tool.name), LONGEST_DESCRIPTION),
        parameters=json.dumps(schema, separators=(",", ":")),
    )
