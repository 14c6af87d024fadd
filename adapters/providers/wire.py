"""What the wire formats share."""

import json
import re
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from tamago.adapters.providers.ordering import in_order
from tamago.adapters.providers.schemas import PLAIN_SCHEMAS, acceptable
from tamago.domain.messages import (
    Answer,
    AssistantMessage,
    Image,
    Native,
    Request,
    ToolCall,
    ToolSpec,
    Usage,
    UserMessage,
)

Json = dict[str, Any]

_NOT_PLAIN = re.compile(r"[^A-Za-z0-9_-]")


class Reader(ABC):
    """Gathers one response. It has `ended` once the provider has said that it is whole."""

    json_lines = False
    """Whether the stream is one JSON object a line, and not server-sent events."""

    def __init__(self, request: Request, on_text: Callable[[str], None]) -> None:
        self.ended = self.truncated = False
        self.usage = Usage()
        self.shown: list[str] = []
        self._request, self._on_text = request, on_text

    @abstractmethod
    def event(self, data: Json) -> None: ...

    @abstractmethod
    def whole(self, data: Json) -> None:
        """Takes the response of a server that does not stream."""

    @abstractmethod
    def content(self) -> tuple[str, list[ToolCall], object]:
        """Gives the text, the calls, and whatever else the provider wants back."""

    def done(self) -> None:  # noqa: B027
        """Notes that the stream has said `[DONE]`."""

    def show(self, piece: str) -> None:
        if piece:
            self.shown.append(piece)
            self._on_text(piece)

    def answer(self) -> Answer:
        request = self._request
        text, calls, opaque = self.content()
        if not self.shown:
            self.show(text)
        native = Native(model=request.model.name, data=compact(opaque)) if opaque else None
        message = AssistantMessage(text=text, calls=_with_ids(calls, request), native=native)
        return Answer(message=message, usage=self.usage, truncated=self.truncated)


@dataclass
class RawResponse:
    """A response as far as it has come. Its `headers` are kept only to explain a refusal."""

    status: int = 0
    headers: tuple[tuple[str, str], ...] = ()
    chunks: list[bytes] = field(default_factory=list)


@dataclass(frozen=True)
class Format:
    """One API. `wants` is what it demands of a conversation, whatever the model."""

    path: str
    write: Callable[[Request, str, Collection[str]], Json]
    reader: Callable[[Request, Callable[[str], None]], Reader]
    wants: frozenset[str] = frozenset()
    arguments: tuple[int, ...] = ()
    """What it was made from, if it depends on the model."""

    def body(self, request: Request, model: str, wants: Collection[str]) -> Json:
        """The JSON to send. `model` is the provider's own name, and `wants` what it demands."""
        wants = self.wants.union(wants)
        return self.write(in_order(request, wants), model, wants)


def tool_call(id: object, name: object, arguments: object) -> ToolCall:
    """Makes a call. Servers leave out ids and arguments, or give arguments as an object."""
    text = arguments if isinstance(arguments, str) else compact(arguments or {})
    return ToolCall(id=str(id or ""), name=str(name or ""), arguments=text.strip() or "{}")


def tokens(usage: Json | None, *path: str) -> int:
    found: Any = usage
    for name in path:
        found = (found or {}).get(name)
    return max(int(found or 0), 0)


def opaque(message: AssistantMessage, model: str) -> Any:
    """Gives what the provider wanted back, if the message goes to the model that wrote it."""
    native = message.native
    return json.loads(native.data) if native and native.model == model else None


def present(**fields: object) -> Json:
    """Gives the fields that hold something. Services refuse nulls and empty lists."""
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def spoken(message: UserMessage) -> str:
    """Gives a user's text. Services refuse blank text, so it is empty only beside an image."""
    content = message.content
    return content if content and not content.isspace() else "" if message.images else "…"


@lru_cache(maxsize=256)
def plain_name(name: str) -> str:
    """Gives a name or id as every service accepts it, whichever model made it up."""
    return _NOT_PLAIN.sub("_", name)[-64:] or "_"


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def encoded(image: Image) -> str:
    return b64encode(image.data).decode()


def data_url(image: Image) -> str:
    return f"data:{image.mime};base64,{encoded(image)}"


def schema(tool: ToolSpec, wants: Collection[str]) -> Json:
    return acceptable(tool.parameters, PLAIN_SCHEMAS in wants)


def function_tools(request: Request, wants: Collection[str]) -> list[Json]:
    """Gives the tools as Chat Completions defines them, and Ollama too."""
    functions = (
        {"name": tool.name, "description": tool.description, "parameters": schema(tool, wants)}
        for tool in request.tools
    )
    return [{"type": "function", "function": function} for function in functions]


def _with_ids(calls: list[ToolCall], request: Request) -> tuple[ToolCall, ...]:
    if not calls:
        return ()
    answers = (m for m in request.conversation if isinstance(m, AssistantMessage))
    taken = {"_"} | {plain_name(call.id) for answer in answers for call in answer.calls}
    named = []
    for call in calls:
        id, number = call.id, len(taken)
        while plain_name(id) in taken:
            id, number = f"call_{number}", number + 1
        taken.add(plain_name(id))
        named.append(call if id == call.id else call.but(id=id))
    return tuple(named)
