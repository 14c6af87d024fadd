"""The real encoders and parsers of the providers, on recorded responses and no connection."""

import json
from collections.abc import AsyncIterator, Callable, Sequence
from itertools import accumulate, pairwise

import httpx2
import openai

from tamago.adapters.providers.connection import Connection
from tamago.adapters.providers.endpoints import Endpoint, Endpoints
from tamago.adapters.providers.exchange import Exchange
from tamago.adapters.providers.hosted import FORMATS, HttpProvider
from tamago.adapters.providers.ollama import ollama_format
from tamago.adapters.providers.presets import PRESETS, known_wants
from tamago.adapters.providers.quirks import Quirks
from tamago.adapters.providers.wire import Format
from tamago.domain.agent.model import ModelError
from tamago.domain.history.edges import Manner, ModelExchange
from tamago.domain.messages import Answer, AssistantMessage, Request

_NOWHERE = Endpoints({}, model="", base="http://recorded.invalid", key="recorded")
_REQUEST = httpx2.Request("POST", "/")


class RecordedProvider(HttpProvider):
    """Answers one request from the exchanges of one attempt, knowing what was known then."""

    def __init__(self, exchanges: Sequence[ModelExchange]) -> None:
        super().__init__(_NOWHERE, timeout=600)
        self._exchanges = exchanges

    async def _in_some_format(
        self, at: Endpoint, request: Request, on_text: Callable[[str], None]
    ) -> Answer:
        first = self._exchanges[0]
        manner = first.manner or Manner()
        quirks = Quirks(
            known_wants(at.provider, at.model).union(manner.wants),
            {tuple(key): swap for key, swap in json.loads(manner.swaps)},
            frozenset(tool for tool in request.tools if tool.name in manner.refused),
        )
        stale = {
            hash(message.native)
            for position, message in enumerate(request.conversation if manner.stale else ())
            if position in manner.stale and isinstance(message, AssistantMessage)
        }
        connection = _RecordedConnection(self._exchanges, self._timeout)
        format = _format(first.path, manner, at)
        return await Exchange(connection, at, format, quirks, stale).answer(request, on_text)


def _format(path: str, manner: Manner, at: Endpoint) -> Format:
    match manner.arguments:
        case (window, thinks):
            return ollama_format(window, thinks=bool(thinks))
    usual = FORMATS[PRESETS[at.provider].wire]
    return next((each for each in FORMATS.values() if each.path == path), usual)


class _RecordedConnection(Connection):
    def __init__(self, exchanges: Sequence[ModelExchange], timeout: float) -> None:
        self._timeout, self._left = timeout, iter(exchanges)

    async def _post(self, at: Endpoint, path: str, body: bytes) -> httpx2.Response:
        if (exchange := next(self._left, None)) is None:
            raise ModelError("denied", "The record holds no response to this request.")
        status, data = exchange.status, exchange.response.encode()
        if status < 300:
            return httpx2.Response(status, stream=_Chunks(data, exchange.chunks), request=_REQUEST)
        headers = [each for each in exchange.headers if "retry" in each[0].lower()]
        response = httpx2.Response(status, headers=headers, content=data, request=_REQUEST)
        raise openai.APIStatusError("Refused", response=response, body=exchange.response.strip())


class _Chunks(httpx2.AsyncByteStream):
    """A response in the pieces in which it came, since a parser may go wrong just between two."""

    def __init__(self, data: bytes, sizes: Sequence[int]) -> None:
        self._data, self._cuts = data, [0, *accumulate(max(size, 0) for size in sizes), len(data)]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start, end in pairwise(self._cuts):
            yield self._data[start:end]
