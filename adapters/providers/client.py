"""The `openai` SDK's client, set up for any provider through its public interface."""

import os
from urllib.parse import parse_qsl, urlsplit

import openai

from tamago.adapters.logins import basic_header
from tamago.adapters.providers.endpoints import WORKSPACE_VARIABLE, Endpoint
from tamago.adapters.providers.presets import PRESETS
from tamago.adapters.providers.transport import Transport

ANTHROPIC_VERSION = "2026-10-21"
"""Anthropic's API differs only in this header and its bodies. Its own SDK takes 57 MiB to load."""


class _Client(openai.AsyncOpenAI):
    def platform_headers(self) -> dict[str, str]:
        """Gives none, since they describe this machine and would be left out anyway."""
        return {}


def client_for(at: Endpoint) -> openai.AsyncOpenAI:
    """Gives a client that sends what the environment holds for a provider only to that provider."""
    url = urlsplit(at.base)
    login, _, host = url.netloc.rpartition("@")
    base = url._replace(netloc=host, query="").geturl()
    usual = at.base_setting == PRESETS[at.provider].base_variable or not at.custom
    is_openai = usual and at.provider == "openai"
    key = at.key or "none"  # Given no key, the SDK would take one from the environment.
    headers = {} if is_openai else {"Authorization": f"Bearer {key}"}
    if at.provider == "anthropic":
        headers |= _anthropic_headers(usual=usual)
    if url.username:
        headers |= basic_header(login)
    return _Client(
        api_key=key,
        base_url=base.removesuffix("/v1") if at.provider == "anthropic" else base,
        default_query=dict(parse_qsl(url.query)),
        max_retries=0,
        timeout=None,
        http_client=Transport(at.base, headers, is_openai=is_openai),
    )


def _anthropic_headers(*, usual: bool) -> dict[str, str]:
    headers = {"anthropic-version": ANTHROPIC_VERSION}
    # A workspace's id is no secret, and a gateway has to pass it on.
    if workspace := os.environ.get(WORKSPACE_VARIABLE, "").strip():
        headers["anthropic-workspace-id"] = workspace
    lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines() if usual else []
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    return headers | {name.strip(): value.strip() for name, value in pairs}
