"""Anthropic's Messages API, with prompt caching."""

from collections.abc import Callable, Collection
from typing import assert_never

from tamago.adapters.providers.caching import CLAUDE_MARK, claude_marks
from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.repeats import Wording
from tamago.adapters.providers.wire import (
    Format,
    Json,
    Reader,
    encoded,
    opaque,
    plain_name,
    present,
    schema,
    spoken,
    tokens,
    tool_call,
)
from tamago.domain.agent.tool_use import parse_arguments
from tamago.domain.messages import (
    AssistantMessage,
    Image,
    Message,
    Request,
    ToolCall,
    ToolMessage,
    Usage,
    UserMessage,
)

MAX_TOKENS = 32_000
"""The API demands a limit. A model whose own is lower names it, and is asked again."""

_THINKING = ("thinking", "redacted_thinking")


def _body(request: Request, model: str, wants: Collection[str]) -> Json:
    """Writes a request. It has no `temperature`, which this version of the API refuses."""
    turns: list[Json] = []
    blocks, marks = _BLOCKS.of(request, wants), claude_marks(request)
    for position, message in enumerate(request.conversation):
        role = "assistant" if isinstance(message, AssistantMessage) else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += blocks[position]
        if position in marks:
            turns[-1]["content"][-1] = turns[-1]["content"][-1] | CLAUDE_MARK
    return present(
        model=model,
        stream=True,
        max_tokens=request.model.max_tokens or MAX_TOKENS,
        **_effort(request.model.effort),
        tools=[
            present(name=tool.name, description=tool.description)
            | {"input_schema": schema(tool, wants)}
            for tool in request.tools
        ],
        system=[block | CLAUDE_MARK for block in _text(request.system)],
        messages=turns,
    )


def _effort(effort: str) -> Json:
    if effort in ("", "none"):
        return {"thinking": {"type": "disabled"}} if effort else {}
    level = "low" if effort == "minimal" else effort
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}


def _blocks(message: Message, model: str, wants: Collection[str]) -> list[Json]:
    match message:
        case UserMessage():
            return _images(message.images) + _text(spoken(message))
        case ToolMessage():
            blocks = _text(message.text) + _images(message.images)
            content = blocks if message.images else message.text
            return [{"type": "tool_result", "tool_use_id": message.call_id, "content": content}]
        case AssistantMessage():
            blocks = _text(message.text) + [_use(call) for call in message.calls]
            thoughts = opaque(message, model) or []
            for place, thought in reversed(thoughts if blocks else []):
                blocks.insert(min(place, len(blocks) - 1), thought)
            return blocks
        case _:
            assert_never(message)


_BLOCKS = Wording(_blocks)


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _images(images: tuple[Image, ...]) -> list[Json]:
    sources = ({"type": "base64", "media_type": i.mime, "data": encoded(i)} for i in images)
    return [{"type": "image", "source": source} for source in sources]


def _use(call: ToolCall) -> Json:
    id, name, input = call.id, plain_name(call.name), parse_arguments(call.arguments)
    return {"type": "tool_use", "id": id, "name": name, "input": input or {}}


class _Reader(Reader):
    def __init__(self, request: Request, on_text: Callable[[str], None]) -> None:
        super().__init__(request, on_text)
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._usage: Json = {}

    def event(self, data: Json) -> None:
        match data.get("type"):
            case "message_start":
                self._count(data["message"])
            case "content_block_start":
                self._blocks[data["index"]] = data["content_block"]
                self.show(data["content_block"].get("text", ""))
            case "content_block_delta":
                for name in ("text", "thinking", "signature", "partial_json"):
                    if piece := data["delta"].get(name):
                        self._pieces.setdefault((data["index"], name), []).append(piece)
                self.show(data["delta"].get("text", ""))
            case "message_delta":
                self._count(data)
                self._stop(data["delta"])
            case "message_stop":
                self.ended = True

    def whole(self, data: Json) -> None:
        self._blocks = dict(enumerate(data["content"]))
        self._count(data)
        self._stop(data)
        self.ended = True

    def content(self) -> tuple[str, list[ToolCall], object]:
        for (index, name), pieces in self._pieces.items():
            self._blocks[index][name] = self._blocks[index].get(name, "") + "".join(pieces)
        text, calls, thoughts = "", list[ToolCall](), []
        for block in self._blocks.values():
            if block["type"] == "text":
                text += block.get("text", "")
            elif block["type"] == "tool_use":
                arguments = block.get("partial_json") or block.get("input")
                calls.append(tool_call(block.get("id"), block["name"], arguments))
            elif block["type"] in _THINKING:
                # With each goes the number of blocks before it, to put it back in its place.
                thoughts.append((bool(text.strip()) + len(calls), block))
        return text, calls, thoughts

    def _stop(self, data: Json) -> None:
        reason = data.get("stop_reason")
        if reason == "refusal":
            raise Refusal("the model declined to answer under its usage policy")
        self.truncated = reason in ("max_tokens", "model_context_window_exceeded")

    def _count(self, data: Json) -> None:
        self._usage |= present(**data.get("usage") or {})
        self.usage = usage_of(self._usage)


def usage_of(usage: Json | None) -> Usage:
    read = tokens(usage, "cache_read_input_tokens")
    written = tokens(usage, "cache_creation_input_tokens")
    return Usage(
        input=tokens(usage, "input_tokens") + read + written,
        output=tokens(usage, "output_tokens"),
        cached=read,
        cache_written=written,
    )


MESSAGES = Format("/v1/messages", _body, _Reader)
