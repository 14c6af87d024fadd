"""Serves a site over HTTP."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from tamago.domain.errors import TamagoError

USUAL_PORT = 8765


def listen(host: str, port: int | None) -> socket.socket:
    """Opens a socket. Without a `port` it takes the usual one, or any if that is in use."""
    try:
        listener = socket.create_server((host, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(host, 0)
        reason = str(error.strerror).partition(" (while attempting")[0]
        advice = " Choose another with --port." if error.errno == errno.EADDRINUSE else ""
        raise TamagoError(f"Cannot listen on {host}, port {port}: {reason}.{advice}") from None
    # Otherwise each body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@asynccontextmanager
async def serving(
    site: ASGIApp, listener: socket.socket, closing: Callable[[], None] = lambda: None
) -> AsyncIterator[None]:
    """Serves for the length of the block. `closing` is to end the requests that wait for news.

    It keeps no access log, since the first request holds the token.
    """
    config = uvicorn.Config(
        site,
        access_log=False,
        log_config=None,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        closing()
        await task


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        """Leaves the signals to the program, which has more to end than the server."""
        yield
