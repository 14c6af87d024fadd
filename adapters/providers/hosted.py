"""The model port over HTTP, for every provider."""

import asyncio
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from tamago.adapters.lazy_imports import import_openai
from tamago.adapters.providers.caching import opening_size
from tamago.adapters.providers.chat import CHAT
from tamago.adapters.providers.endpoints import Endpoint, Endpoints
from tamago.adapters.providers.exchange import Exchange
from tamago.adapters.providers.faults import Refusal, missing_key
from tamago.adapters.providers.messages import MESSAGES
from tamago.adapters.providers.presets import PRESETS, known_wants
from tamago.adapters.providers.quirks import Quirks
from tamago.adapters.providers.responses import RESPONSES
from tamago.adapters.providers.wire import Format
from tamago.application.loading import loading
from tamago.domain.agent.model import ModelError
from tamago.domain.agent.shrinking import size
from tamago.domain.errors import UsageError
from tamago.domain.messages import Answer, ModelChoice, Request, Usage

if TYPE_CHECKING:
    from tamago.adapters.providers.connection import Connection

FORMATS = {"responses": RESPONSES, "chat": CHAT, "messages": MESSAGES}


class HttpProvider:
    def __init__(self, endpoints: Endpoints, timeout: float) -> None:
        self._resolve = lru_cache(maxsize=64)(endpoints.resolve)
        self._timeout = timeout
        self._connections: dict[tuple[str, str, str], Connection] = {}
        self._connecting = asyncio.Lock()
        self._quirks: dict[tuple[str, str], Quirks] = {}
        self._stale: set[int] = set()
        self._chat_only: set[str] = set()

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Answer:
        try:
            at = self._resolve(request.model)
        except UsageError as error:
            raise ModelError("denied", str(error)) from None
        try:
            answer = await self._in_some_format(at, request, on_text)
        except Refusal as refusal:
            raise refusal.explained(at, images=request.has_images) from None
        return answer if answer.usage.input else _with_estimate(answer, request)

    async def prepare(self, model: ModelChoice) -> None:
        """Loads all that a call to the model needs, and sends nothing."""
        at = self._resolve(model)
        await (await self._connection(at)).prepare(at)

    async def close(self) -> None:
        while self._connections:
            await self._connections.popitem()[1].close()

    async def _in_some_format(
        self, at: Endpoint, request: Request, on_text: Callable[[str], None]
    ) -> Answer:
        format = FORMATS[PRESETS[at.provider].wire]
        if format is not RESPONSES or at.base not in self._chat_only:
            try:
                return await self._ask(at, format, request, on_text)
            except Refusal as refusal:
                if not (format is RESPONSES and at.custom and refusal.no_route):
                    raise
        self._chat_only.add(at.base)
        try:
            return await self._ask(at, CHAT, request, on_text)
        except Refusal as refusal:
            if refusal.no_route:
                # With neither path, the server is starting up or the address is wrong.
                self._chat_only.discard(at.base)
            raise

    async def _ask(
        self, at: Endpoint, format: Format, request: Request, on_text: Callable[[str], None]
    ) -> Answer:
        connection = await self._connection(at)
        known = self._quirks.get((at.base, at.name)) or Quirks(known_wants(at.provider, at.model))
        exchange = Exchange(connection, at, format, known, self._stale)
        answer = await exchange.answer(request, on_text)
        # Kept only once they have worked, as an error may name a parameter in passing.
        if exchange.quirks is not known or (at.base, at.name) not in self._quirks:
            self._quirks[at.base, at.name] = exchange.quirks
        return answer

    async def _connection(self, at: Endpoint) -> "Connection":
        place = (at.provider, at.base, at.key)
        if place not in self._connections:
            async with self._connecting:
                if place not in self._connections:
                    self._connections[place] = await connect(at, self._timeout)
        return self._connections[place]


async def connect(at: Endpoint, timeout: float) -> "Connection":
    """Makes a connection in a thread, so that other chats go on while the SDK is imported."""
    if at.lacks_key:
        raise missing_key(at)

    @loading()
    def imported() -> "Connection":
        import_openai()
        from tamago.adapters.providers.connection import Connection

        return Connection(at, timeout)

    try:
        return await asyncio.to_thread(imported)
    except UsageError as error:
        raise ModelError("denied", str(error)) from None
    except (OSError, ValueError) as error:
        message = (
            f"Cannot connect to {at.name}: {error}. Check the proxy and certificate variables."
        )
        raise ModelError("denied", message) from None


def _with_estimate(answer: Answer, request: Request) -> Answer:
    """Estimates the usage, so that a server that counts nothing cannot evade the budget."""
    input = opening_size(request) + size(request)
    output = size(Request(model=request.model, messages=(answer.message,)))
    return answer.but(usage=Usage(input=input // 4, output=answer.usage.output or output // 4))
