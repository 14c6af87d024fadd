"""The `openai` SDK's client, set up for any provider. Only here are its private parts used."""

import os
from collections.abc import AsyncIterator
from functools import cache
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx2
import openai
from openai._models import FinalRequestOptions
from openai._streaming import ServerSentEvent, SSEDecoder

from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.presets import PRESETS

CONNECT_TIMEOUT = 10
UNLIMITED = 0

ANTHROPIC_VERSION = "2026-10-21"
"""Anthropic's API differs only in this header and its bodies. Its own SDK takes 57 MiB to load."""

# Building the options anew would take a tenth of an exchange. The SDK does not send this key.
_POST = FinalRequestOptions.construct(method="post", url="", idempotency_key="-")


def client_for(at: Endpoint) -> openai.AsyncOpenAI:
    url, preset = urlsplit(at.base), PRESETS[at.provider]
    base = url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl()
    client: Any = openai.AsyncOpenAI(
        # Given no key, it would take one from the environment.
        api_key=at.key or "none",
        base_url=base.removesuffix("/v1") if at.provider == "anthropic" else base,
        default_query=dict(parse_qsl(url.query)),
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
        http_client=openai.DefaultAioHttpClient(
            # aiohttp refuses a password in the URL beside the header that is made of it.
            auth=(unquote(url.username), unquote(url.password or "")) if url.username else None,
            limits=httpx2.Limits(max_connections=UNLIMITED, keepalive_expiry=60),
        ),
    )
    # Each request would otherwise describe this machine in six headers, and parse its URL anew.
    client.platform_headers = dict
    client._prepare_url = cache(client._prepare_url)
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
    return cast(openai.AsyncOpenAI, client)


async def post_streamed(client: openai.AsyncOpenAI, path: str, body: bytes) -> httpx2.Response:
    options = _POST.model_copy(update={"url": path, "content": body})
    return cast(httpx2.Response, await client.request(httpx2.Response, options, stream=True))


def server_events(body: AsyncIterator[bytes]) -> AsyncIterator[ServerSentEvent]:
    return SSEDecoder().aiter_bytes(body)
