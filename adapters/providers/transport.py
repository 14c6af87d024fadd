"""The SDK's requests on aiohttp, without the layers of httpx that its own adapter goes through."""

import asyncio
import os
import ssl
import sys
from collections.abc import AsyncIterator, Mapping
from functools import cached_property
from typing import Any

import aiohttp
import httpx2

from tamago.adapters.http import proxy_for, session

IDLE = 60

_NEUTRAL = ("accept", "content-type", "content-length", "user-agent")
"""The SDK's headers that say nothing of an OpenAI account, and may go to any server."""


WATCH_INTERVAL = 0.25


class Body(httpx2.AsyncByteStream):
    """A response's bytes as they arrive."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self._timer = asyncio.get_running_loop().call_later(WATCH_INTERVAL, self._watch)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()

    async def aclose(self) -> None:
        self._timer.cancel()
        self._response.release()

    def _watch(self) -> None:
        """Fails the read after a malformed chunk, on which aiohttp leaves the reader waiting."""
        content, connection = self._response.content, self._response.connection
        if connection is None or content.is_eof() or content.exception():
            return
        if connection.transport is None:
            content.set_exception(aiohttp.ClientPayloadError("malformed chunk"))
        else:
            self._timer = asyncio.get_running_loop().call_later(WATCH_INTERVAL, self._watch)


class Transport(httpx2.AsyncClient):
    """Sends the SDK's requests with `headers` added, and raises aiohttp's own errors.

    The SDK takes headers from the environment, which only OpenAI may see.
    """

    def __init__(self, base: str, headers: Mapping[str, str], *, is_openai: bool) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport())
        self._own = {name.lower(): value for name, value in headers.items()}
        self._is_openai = is_openai
        self._proxy, self._trusted = proxy_for(base), _authorities(base)

    def build_request(self, method: str, url: Any, **parts: Any) -> httpx2.Request:
        """Adds none of httpx's headers, cookies or timeouts, since aiohttp has its own."""
        parts.pop("timeout", None)
        return httpx2.Request(method, url, **parts)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        passed = {name: value for name, value in request.headers.items() if self._passes(name)}
        sent = await self._session.request(
            request.method,
            str(request.url),
            headers=passed | self._own,
            data=request.read() or None,
        )
        # The SDK reads headers only to explain a failure.
        headers = [] if sent.ok else [h for h in sent.headers.items() if "retry" in h[0].lower()]
        response = httpx2.Response(sent.status, headers=headers, stream=Body(sent), request=request)
        if not options["stream"]:
            await response.aread()
        return response

    async def aclose(self) -> None:
        if opened := vars(self).pop("_session", None):
            await opened.close()

    def _passes(self, name: str) -> bool:
        # aiohttp would keep a Host through a redirect, and x-stainless-* describe this machine.
        return name in _NEUTRAL or (
            self._is_openai and not name.startswith(("host", "x-stainless"))
        )

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return session(self._proxy, self._trusted, IDLE)


def _authorities(base: str) -> ssl.SSLContext | None:
    """Gives the certificates to trust, or None where aiohttp's will do, as a load takes 60 ms.

    aiohttp has loaded OpenSSL's own file, which on Linux is the system's store.
    """
    chosen = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    loaded = sys.platform == "linux" and not chosen and ssl.get_default_verify_paths().cafile
    return None if loaded or base.startswith("http:") else httpx2.create_ssl_context()
