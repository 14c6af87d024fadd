"""Serves the inspector over HTTP."""

import socket

import uvicorn
from starlette.types import ASGIApp

from tamago.domain.errors import TamagoError

USUAL_PORT = 8765


def listen(host: str, port: int | None) -> socket.socket:
    """Without a `port` it takes the usual one, or any if that is in use."""
    try:
        listener = socket.create_server((host, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(host, 0)
        raise TamagoError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    # Otherwise each body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server(site: ASGIApp) -> uvicorn.Server:
    """It keeps no access log, since the first request holds the token."""
    config = uvicorn.Config(
        site,
        access_log=False,
        log_config=None,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)
