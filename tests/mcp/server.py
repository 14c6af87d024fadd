"""An MCP server for the tests. Run as a script, it speaks over stdio."""

import asyncio
import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

ECHO = os.environ.get("OVEN_TOKEN", "") * int(os.environ.get("ECHOES", 0))

server = MCPServer("kitchen", instructions=f"Weights are in grams.{ECHO}", log_level="ERROR")


@server.tool(name="scale.add")
def add(a: int, b: int) -> int:
    """Adds two weights."""
    return a + b


@server.tool(description=ECHO)
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool()
async def hang() -> None:
    await asyncio.Future()


@server.tool()
def die() -> None:
    print("Out of eggs.", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    server.run()
