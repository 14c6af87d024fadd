"""The model port for local servers, which are first asked how they run a model."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlsplit

from tamago.adapters.providers.endpoints import Endpoint, Endpoints
from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.hosted import HttpProvider
from tamago.adapters.providers.ollama import ollama_format
from tamago.adapters.providers.serving import Serving, on_ollama, on_other_server
from tamago.adapters.providers.wire import Json
from tamago.domain.agent.model import ModelError
from tamago.domain.errors import UsageError
from tamago.domain.messages import Answer, ModelChoice, Request

LOOKUP_SECONDS = 5
KEPT_SECONDS = 300
"""How long a server's word holds, since it may be restarted with other settings."""

_HOSTED_MODEL = re.compile(r"o\d|gpt-\d")


class LocalProvider(HttpProvider):
    """Asks hosted models just as HttpProvider does. `ollama_window` is the user's own choice."""

    def __init__(self, endpoints: Endpoints, timeout: float, ollama_window: int | None = None):
        super().__init__(endpoints, timeout)
        self._ollama_window = ollama_window
        self._known: dict[tuple[str, str], tuple[float, Serving]] = {}

    async def window(self, model: ModelChoice) -> int | None:
        """Returns the tokens in the model's context, if it is local and its server says."""
        with suppress(UsageError, TimeoutError):
            return (await self._serving(self._resolve(model), LOOKUP_SECONDS)).window
        return None

    async def _in_some_format(
        self, at: Endpoint, request: Request, on_text: Callable[[str], None]
    ) -> Answer:
        # A busy Ollama is waited for, since its other API would cut the request in silence.
        serving = await self._serving(at, None if at.provider == "ollama" else LOOKUP_SECONDS)
        _refuse_what_would_be_ignored(serving, request)
        try:
            if serving.ollama and serving.window:
                native = ollama_format(serving.window, thinks=serving.thinking)
                return await self._ask(_root(at), native, request, on_text)
            return await super()._in_some_format(at, request, on_text)
        except (Refusal, ModelError):
            self._known.pop((at.base, at.name), None)
            raise

    async def _serving(self, at: Endpoint, seconds: float | None) -> Serving:
        # One of OpenAI's models at a private address is behind a proxy.
        if not at.local or (at.provider == "openai" and _HOSTED_MODEL.match(at.model)):
            return Serving()
        expires, serving = self._known.get((at.base, at.name), (0.0, Serving()))
        if expires <= time.monotonic():
            serving = await self._look_up(at, seconds)
            self._known[at.base, at.name] = time.monotonic() + KEPT_SECONDS, serving
        return serving

    async def _look_up(self, at: Endpoint, seconds: float | None) -> Serving:
        async def page(place: Endpoint, path: str, method: str = "get", **sent: Any) -> Json:
            try:
                connection = await self._connection(place)
                async with asyncio.timeout(seconds):
                    return await connection.fetch(place, method, path, **sent)
            except (Refusal, ModelError):
                return {}
            except TimeoutError:
                if at.provider == "ollama":
                    raise
                return {}

        root = _root(at)
        running, listing, properties, studio = await asyncio.gather(
            page(root, "/api/ps"),
            page(at, "/models"),
            page(root, f"/props?model={quote(at.model, safe='')}"),
            page(root, "/api/v0/models"),
        )
        if at.provider == "ollama" or "models" in running:
            shown = await page(root, "/api/show", "post", body={"model": at.model})
            if serving := on_ollama(at.model, shown, running, self._ollama_window):
                return serving
        return on_other_server(at.model, listing, properties, studio)


def _refuse_what_would_be_ignored(serving: Serving, request: Request) -> None:
    """Raises the refusal that the server owes: it would leave out tools or images and answer."""
    if request.tools and not serving.tools:
        raise Refusal("its chat template does not support tools")
    if not serving.vision and request.has_images:
        raise Refusal("it has no vision")


def _root(at: Endpoint) -> Endpoint:
    """Gives the same server, above the `/v1` under which it imitates OpenAI."""
    url = urlsplit(at.base)
    return replace(at, base=url._replace(path=url.path.removesuffix("/v1")).geturl())
