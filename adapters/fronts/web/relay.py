"""Passes the page's requests to a `serve` that answers the chat, as under compose."""

import asyncio
from pathlib import Path

import aiohttp
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router

from tamago.adapters.fronts.web.api import read_body

_PASSED = ("content-type", "content-disposition")


class Relay:
    """Only a process that may open the socket's file gets through, so no token goes this way."""

    def __init__(self, socket: Path) -> None:
        self._socket = socket
        self._session = aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(socket)))
        self._closing: asyncio.Task[None] | None = None

    def routes(self) -> Router:
        return Router([Route("/{path:path}", self._pass, methods=["GET", "POST"])])

    def close(self) -> None:
        """Cuts the requests that wait for news."""
        self._closing = asyncio.create_task(self._session.close())

    async def closed(self) -> None:
        await (self._closing or self._session.close())

    async def _pass(self, request: Request) -> Response:
        if self._closing:
            return PlainTextResponse("Tamago is shutting down.", 503)
        try:
            async with self._session.request(
                request.method,
                f"http://serve/{request.path_params['path']}",
                data=await read_body(request),
                headers={"content-type": request.headers.get("content-type", "")},
            ) as answer:
                headers = {name: answer.headers[name] for name in _PASSED if name in answer.headers}
                return Response(await answer.read(), answer.status, headers)
        except (aiohttp.ClientError, ClientDisconnect):
            return PlainTextResponse(f"`tamago serve` is not answering at {self._socket}.", 503)
