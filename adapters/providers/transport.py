"""The SDK's requests on aiohttp, without the layers of httpx that its own adapter goes through."""

from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any

import aiohttp
import httpx2

from tamago.adapters.http import proxy_for, session

IDLE = 60


class Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()

    async def aclose(self) -> None:
        self._response.release()


class Transport(httpx2.AsyncClient):
    """Raises aiohttp's own errors. Redirects and compression are aiohttp's work too."""

    def __init__(self, base: str) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport())
        self._proxy, self._trusted = proxy_for(base), httpx2.create_ssl_context()

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        # Given a Host, aiohttp would keep it through a redirect to another server.
        host = ("host", request.url.netloc.decode())
        sent = await self._session.request(
            request.method,
            str(request.url),
            headers=[each for each in request.headers.multi_items() if each != host],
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

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return session(self._proxy, self._trusted, IDLE)
