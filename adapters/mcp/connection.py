"""One live connection to an MCP server, through the official SDK."""

import asyncio
import logging
import os
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tamago.adapters.mcp.config import Server
from tamago.domain.errors import Failed

T = TypeVar("T")

MAX_TOOLS = 100
"""OpenAI takes 128 tools in a request, Tamago's own included."""

LOG_TAIL = 1000

# The SDK logs a traceback for each stray line that a server prints. Faults come back as results.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class Connection:
    """A connection, in a task of its own since the SDK's client must close where it opened."""

    def __init__(self, name: str, server: Server, seconds: float) -> None:
        self.name, self.server = name, server
        self.closed = False
        self._seconds = seconds
        self._client: asyncio.Future[Client] = asyncio.Future()
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._fault = "the connection was closed"
        self._refused = ""
        self.life = asyncio.create_task(self._live())

    async def tools(self) -> tuple[str, list[types.Tool]]:
        """The server's instructions and its tools."""

        async def listed(client: Client) -> tuple[str, list[types.Tool]]:
            page = await client.list_tools()
            tools = list(page.tools)
            while page.next_cursor and len(tools) <= MAX_TOOLS:
                page = await client.list_tools(cursor=page.next_cursor)
                tools += page.tools
            return client.instructions or "", tools

        return await self._ask(listed)

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        return await self._ask(
            lambda client: client.call_tool(tool, arguments), "The call may have taken effect."
        )

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.life.cancel()

    async def _ask(self, question: Callable[[Client], Awaitable[T]], doubt: str = "") -> T:
        async def asked() -> T:
            return await question(await asyncio.shield(self._client))

        answer = asyncio.create_task(asked())
        try:
            done, _ = await asyncio.wait(
                [answer, self.life], timeout=self._seconds, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            answer.cancel()
        if answer not in done:
            cause = self._fault if done else self._too_slow
        elif (error := answer.exception()) is None:
            os.ftruncate(self._log.fileno(), 0)
            return answer.result()
        elif isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED:
            raise Failed(
                f"The MCP server {self.name} answered with an error: {self._refused}{error}"
            )
        else:
            cause = _cause(error)
        self.close()
        said = " ".join(filter(None, [doubt, self._last_words()]))
        cause = self._refused + cause.rstrip(".")
        raise Failed(f"The MCP server {self.name} failed: {cause}. {said}".strip())

    @property
    def _too_slow(self) -> str:
        return f"no answer within {self._seconds:g} seconds (TAMAGO_COMMAND_TIMEOUT)"

    async def _live(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                client = Client(await self._transport(stack), validate_tool_results=False)
                self._client.set_result(await stack.enter_async_context(client))
                await asyncio.Future()
        except Exception as error:
            self._fault = _cause(error)
        finally:
            self.closed = True

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server = self.server
        if server.command:
            parameters = StdioServerParameters(
                command=server.command, args=list(server.args), env=server.env, cwd=server.cwd
            )
            return stdio_client(parameters, errlog=self._log)
        if server.type.lower() == "sse":
            return sse_client(server.url, headers=server.headers)
        http = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(30, read=None))
        http.event_hooks["response"].append(self._heard)
        return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))

    async def _heard(self, response: httpx2.Response) -> None:
        """Notes an HTTP error's status, which the SDK drops. It tells a bad token from a URL."""
        if response.request.method == "POST":
            self._refused = f"HTTP {response.status_code}: " if response.is_error else ""

    def _last_words(self) -> str:
        """The end of what it wrote to standard error, in whole lines so that no secret is cut."""
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), LOG_TAIL, max(size - LOG_TAIL, 0))
        lines = (tail.partition(b"\n")[2] if size > LOG_TAIL else tail).strip()
        return f"It said:\n{lines.decode(errors='replace')}" if lines else ""


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
