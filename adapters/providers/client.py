"""The `openai` SDK's client, set up for any provider. Only here are its private parts used."""

import os
from collections.abc import AsyncIterator, Iterator
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai
from openai._models import FinalRequestOptions
from openai._streaming import ServerSentEvent, SSEDecoder

from tamago.adapters.logins import basic_header
from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.presets import PRESETS
from tamago.adapters.providers.transport import Transport

ANTHROPIC_VERSION = "2026-10-21"
"""Anthropic's API differs only in this header and its bodies. Its own SDK takes 57 MiB to load."""

# Building the options anew would take a tenth of an exchange. The SDK does not send this key.
_POST = FinalRequestOptions.construct(method="post", url="", idempotency_key="-")


class Client(openai.AsyncOpenAI):
    @cached_property
    def _built(self) -> dict[str, httpx2.Request]:
        return {}

    async def post_streamed(self, path: str, body: bytes) -> httpx2.Response:
        options = _POST.model_copy(update={"url": path, "content": body})
        return await self.request(httpx2.Response, options, stream=True)

    def platform_headers(self) -> dict[str, str]:
        """They would describe this machine to every server."""
        return {}

    def _build_request(
        self, options: FinalRequestOptions, *, retries_taken: int = 0
    ) -> httpx2.Request:
        """Only the body differs from one call to the next, so the rest is worked out once."""
        if not isinstance(options.content, bytes):
            return super()._build_request(options)
        if (first := self._built.get(options.url)) is None:
            empty = options.model_copy(update={"content": b""})
            first = self._built[options.url] = super()._build_request(empty)
            del first.headers["content-length"]
        return httpx2.Request(
            first.method,
            first.url,
            headers=first.headers,
            content=options.content,
            extensions=first.extensions,
        )


def client_for(at: Endpoint) -> Client:
    url, preset = urlsplit(at.base), PRESETS[at.provider]
    login, _, host = url.netloc.rpartition("@")
    base = url._replace(netloc=host, query="").geturl()
    client = Client(
        # Given no key, it would take one from the environment.
        api_key=at.key or "none",
        base_url=base.removesuffix("/v1") if at.provider == "anthropic" else base,
        default_query=dict(parse_qsl(url.query)),
        max_retries=0,
        timeout=None,
        http_client=Transport(at.base),
    )
    # What the environment holds for a provider goes only to that provider's usual place.
    usual = at.base_setting == preset.base_variable or not at.custom
    if not (usual and at.provider == "openai"):
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = {}
    if at.provider == "anthropic":
        lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines() if usual else []
        pairs = (line.split(":", 1) for line in lines if ":" in line)
        custom = {name.strip(): value.strip() for name, value in pairs}
        client._custom_headers = {"anthropic-version": ANTHROPIC_VERSION} | custom
    if url.username:
        client._custom_headers = {**client._custom_headers, **basic_header(login)}
    return client


class _Decoder(SSEDecoder):
    def _decode_lines(self, lines: Iterator[bytearray]) -> Iterator[ServerSentEvent]:
        for line in lines:
            # A small server may send a token that is half of a character.
            event = self.decode(line.decode(errors="replace"))
            # Once a stream has had an id, the SDK makes an empty event of every comment.
            if event and event.data:
                yield event


def server_events(body: AsyncIterator[bytes]) -> AsyncIterator[ServerSentEvent]:
    """Those that have data."""
    return _Decoder().aiter_bytes(body)
