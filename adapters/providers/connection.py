"""Exchanges with one provider, over connections that are kept between calls."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import aiohttp
import anyio
import httpx2
import openai
from aiohttp.http import HttpProcessingError

from tamago.adapters.http import cause_of
from tamago.adapters.providers import prices
from tamago.adapters.providers.client import client_for
from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.faults import PATIENCE, Refusal
from tamago.adapters.providers.streams import Events
from tamago.adapters.providers.transport import Body
from tamago.adapters.providers.wire import Json, RawResponse, Reader
from tamago.domain.agent.model import ModelError
from tamago.domain.messages import Answer

LARGEST_RESPONSE = 128 * 2**20
"""Bytes. A stream of the longest answer that any model gives is about a third of this."""

LINGER = 0.5
"""Seconds to wait, once an answer is whole, for its usage and the end that frees the connection."""

_OPTIONS = openai.RequestOptions(headers={}, max_retries=0, timeout=None, idempotency_key="-")
"""These change nothing, but spare the SDK copying its defaults and drawing a key it never sends."""


class Connection:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._timeout = timeout
        self._client = client_for(endpoint)
        self._base = str(self._client.base_url).removesuffix("/")

    async def ask(
        self, at: Endpoint, path: str, body: bytes, reader: Reader, raw: RawResponse
    ) -> Answer:
        """Reads one answer, and copies it into `raw` as it comes. Raises Refusal or ModelError."""
        with self._explained(at):
            try:
                async with asyncio.timeout(self._timeout) as silence:
                    response = await self._post(at, path, body)
                    raw.status = response.status_code
                    try:
                        await self._read(_copied(response, raw.chunks), reader, silence)
                    finally:
                        await response.aclose()
            except openai.APIStatusError as error:
                raw.status, raw.chunks = error.status_code, [error.response.content]
                raw.headers = tuple(error.response.headers.items())
                raise
            except (OSError, aiohttp.ClientError, HttpProcessingError):
                if not reader.ended:
                    raise
            if not reader.ended:
                raise ModelError("temporary", f"{at.name} broke off its answer. {PATIENCE}")
            return reader.answer()

    async def fetch(self, at: Endpoint, method: str, path: str, **arguments: Any) -> Json:
        """Makes one exchange that is not streamed. Raises Refusal or ModelError."""
        with self._explained(at):
            async with asyncio.timeout(self._timeout):
                send = getattr(self._client, method)
                return dict((await send(path, cast_to=httpx2.Response, **arguments)).json())

    async def prepare(self, at: Endpoint) -> None:
        """Loads what the first exchange otherwise would."""
        await anyio.sleep(0)  # The SDK waits through anyio, which loads its backend at first use.
        prices.preload_for(at)

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, at: Endpoint, path: str, body: bytes) -> httpx2.Response:
        response = await self._client.post(
            f"{self._base}{path}",
            options=_OPTIONS,
            cast_to=httpx2.Response,
            content=body,
            stream=True,
        )
        prices.preload_for(at)
        return response

    async def _read(
        self, chunks: AsyncIterator[bytes], reader: Reader, silence: asyncio.Timeout
    ) -> None:
        # The first character says what it is, since small servers label their answers carelessly.
        start = b""
        async for chunk in chunks:
            if start := chunk.lstrip():
                break
        body = _rejoined(start, chunks)
        if not reader.json_lines and start.startswith((b"{", b"<")):
            reader.whole(_checked(json.loads(b"".join([part async for part in body]))))
            return
        now, heard = asyncio.get_running_loop().time, 0.0
        events = Events(json_lines=reader.json_lines)
        async for chunk in body:
            for data in events.add(chunk):
                if data == "[DONE]":
                    reader.done()
                else:
                    reader.event(_checked(json.loads(data)))
                # Comments, which proxies send to keep a line open, are no events and buy no time.
                if reader.ended or now() - heard > self._timeout / 100:
                    heard = now()
                    silence.reschedule(heard + (LINGER if reader.ended else self._timeout))

    @contextmanager
    def _explained(self, at: Endpoint) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            response, body = error.response, error.body
            with suppress(ValueError):
                body = response.json()
            raise Refusal(body, response.status_code, response.headers) from None
        except (aiohttp.ClientError, HttpProcessingError, openai.APIConnectionError) as error:
            cause = (isinstance(error, openai.APIConnectionError) and error.__cause__) or error
            raise ModelError(
                "temporary",
                f"The connection to {at.name} at {at.address} failed ({cause_of(cause)})."
                f" Check the network, the server and {at.base_setting}.",
            ) from None
        except TimeoutError:
            message = f"{at.name} timed out: it sent nothing for {self._timeout:g} s."
            raise ModelError("temporary", f"{message} TAMAGO_LLM_TIMEOUT sets the wait.") from None
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise ModelError(
                "temporary",
                f"The answer from {at.address} is not a model's ({type(error).__name__}: {error})."
                f" Check {at.base_setting}, which often ends in /v1.",
            ) from None


async def _copied(response: httpx2.Response, copy: list[bytes]) -> AsyncIterator[bytes]:
    async for chunk in cast(Body, response.stream):
        copy.append(chunk)
        yield chunk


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
