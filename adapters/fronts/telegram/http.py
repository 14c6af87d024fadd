"""python-telegram-bot's requests on aiohttp, which takes a third of the time that httpx does."""

import re
from functools import cached_property
from typing import Any

import aiohttp
import httpx
from telegram.error import NetworkError
from telegram.request import BaseRequest, RequestData

from tamago.adapters.http import cause_of, proxy_for, session

IDLE = 5
"""Seconds. A connection that the server has just closed would leave a send's outcome unknown."""

_UNSENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)


class Unsent(NetworkError):
    """No connection was made, so the server has seen nothing."""


class Http(BaseRequest):
    def __init__(self, base: str) -> None:
        self._proxy = proxy_for(base)

    @property
    def read_timeout(self) -> None:
        """Each call has its own time limit."""

    async def initialize(self) -> None:
        pass

    async def shutdown(self) -> None:
        if opened := vars(self).pop("_session", None):
            await opened.close()

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        form = request_data and _form(request_data)
        try:
            async with self._session.request(
                method, url, data=form, allow_redirects=False
            ) as response:
                return response.status, await response.read()
        except _UNSENT as error:
            raise Unsent(cause_of(error)) from None
        except aiohttp.ClientError as error:
            raise NetworkError(cause_of(error)) from None

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return session(self._proxy, httpx.create_ssl_context(), IDLE)


def _form(request: RequestData) -> aiohttp.FormData:
    # Telegram shows a quoted name as it is, percent signs and all.
    form = aiohttp.FormData(request.json_parameters, quote_fields=False)
    for field, (name, content, mime) in request.multipart_data.items():
        form.add_field(
            field, content, filename=re.sub(r"[\0-\x1f\x7f]", " ", name), content_type=mime
        )
    return form
