"""One provider's SDK client, whose connections are kept between calls."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
from pydantic_core import to_json

from tamago.adapters.providers import prices
from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.faults import PATIENCE, Refusal
from tamago.adapters.providers.presets import PRESETS
from tamago.adapters.providers.wire import Json, Reader
from tamago.domain.messages import Answer
from tamago.domain.model import ModelError

LARGEST_RESPONSE = 128 * 2**20
"""Bytes. A stream of the longest answer that any model gives is about a third of this."""

CONNECT_TIMEOUT = 10
LINGER = 0.5
"""Seconds to wait, once an answer is whole, for its usage and the end that frees the connection."""

_STREAM = {"content-type": "text/event-stream"}


class Connection:
    """Making one imports an SDK, which takes a second or two."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._timeout = timeout
        url = urlsplit(endpoint.base)
        base = url._replace(query="").geturl()
        if PRESETS[endpoint.provider].wire == "messages":
            import anthropic

            self._sdk: Any = anthropic
            make, base = self._sdk.AsyncAnthropic, base.removesuffix("/v1")
        else:
            import openai

            self._sdk = openai
            make = self._sdk.AsyncOpenAI
        self._client = make(
            # Given no key, an SDK would take one from the environment.
            api_key=endpoint.key or "none",
            base_url=base,
            default_query=dict(parse_qsl(url.query)),
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
            http_client=self._sdk.DefaultAsyncHttpxClient(
                limits=httpx2.Limits(max_keepalive_connections=100, keepalive_expiry=60)
            ),
        )
        # Each request would otherwise describe this machine in six headers, and parse its URL anew.
        self._client.platform_headers = dict
        self._client._prepare_url = cache(self._client._prepare_url)
        preset = PRESETS[endpoint.provider]
        ambient = endpoint.base_setting == preset.base_variable or not endpoint.custom
        if not (ambient and preset.base_variable):
            # The SDKs read these from the environment, where they are meant for their makers.
            self._client.organization = self._client.project = self._client.admin_api_key = None
            self._client._custom_headers = {}

    async def ask(self, at: Endpoint, path: str, body: Json, reader: Reader) -> Answer:
        """Raises Refusal or ModelError."""
        with self._explained(at):
            try:
                async with asyncio.timeout(self._timeout) as silence:
                    response = await self._client.post(
                        path, cast_to=httpx2.Response, content=to_json(body), stream=True
                    )
                    try:
                        if at.provider != "ollama":
                            prices.preload()
                        await self._read(response, reader, silence)
                    finally:
                        await response.aclose()
            except (TimeoutError, httpx2.RequestError):
                if not reader.ended:
                    raise
            if not reader.ended:
                raise ModelError("temporary", f"{at.name} broke off its answer. {PATIENCE}")
            return reader.answer()

    async def fetch(self, at: Endpoint, method: str, path: str, **arguments: Any) -> Json:
        """One plain exchange. Raises Refusal or ModelError."""
        with self._explained(at):
            async with asyncio.timeout(self._timeout):
                send = getattr(self._client, method)
                return dict((await send(path, cast_to=httpx2.Response, **arguments)).json())

    async def close(self) -> None:
        await self._client.close()

    async def _read(
        self, response: httpx2.Response, reader: Reader, silence: asyncio.Timeout
    ) -> None:
        # The first character says what it is, since small servers label their answers carelessly.
        chunks, start = response.aiter_bytes(), b""
        async for chunk in chunks:
            if start := chunk.lstrip():
                break
        body = httpx2.Response(
            200, headers=_STREAM, content=_rejoined(start, chunks), request=response.request
        )
        if start.startswith((b"{", b"<")):
            reader.whole(_checked(json.loads(await body.aread())))
            return
        now, heard = asyncio.get_running_loop().time, 0.0
        async for event in httpx2.EventSource(body, LARGEST_RESPONSE):
            if event.data == "[DONE]":
                reader.done()
            elif event.data:
                reader.event(_checked(json.loads(event.data)))
            # Comments, which proxies send to keep a line open, are no events and buy no time.
            if reader.ended or now() - heard > self._timeout / 100:
                heard = now()
                silence.reschedule(heard + (LINGER if reader.ended else self._timeout))

    @contextmanager
    def _explained(self, at: Endpoint) -> Iterator[None]:
        try:
            yield
        except self._sdk.APIStatusError as error:
            response, body = error.response, error.body
            with suppress(ValueError):
                body = response.json()
            raise Refusal(body, response.status_code, response.headers) from None
        except TimeoutError:
            message = f"{at.name} timed out: it sent nothing for {self._timeout:g} s."
            raise ModelError("temporary", f"{message} TAMAGO_LLM_TIMEOUT sets the wait.") from None
        except (self._sdk.APIConnectionError, httpx2.RequestError) as error:
            cause = error if isinstance(error, httpx2.RequestError) else error.__cause__ or error
            raise ModelError(
                "temporary",
                f"The connection to {at.name} at {at.address} failed"
                f" ({str(cause).rstrip('.') or type(cause).__name__})."
                f" Check the network, the server and {at.base_setting}.",
            ) from None
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise ModelError(
                "temporary",
                f"The answer from {at.address} is not a model's ({type(error).__name__}: {error})."
                f" Check {at.base_setting}, which often ends in /v1.",
            ) from None


async def _rejoined(start: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield start
    size = len(start)
    async for chunk in rest:
        if (size := size + len(chunk)) > LARGEST_RESPONSE:
            raise ValueError("it is too large")
        yield chunk
    yield b"\n"  # Some servers leave out the blank line after their last event.


def _checked(data: Json) -> Json:
    if data.get("error") or data.get("type") == "error":
        raise Refusal(data)
    return data
