"""OpenAI's Responses API, used without any state on the server."""

from collections.abc import Callable, Collection
from itertools import chain
from typing import assert_never
from zlib import crc32

from tamago.adapters.providers import caching
from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.presets import OPENAI_MARKS, reasons
from tamago.adapters.providers.repeats import Wording
from tamago.adapters.providers.wire import (
    Format,
    Json,
    Reader,
    data_url,
    opaque,
    plain_name,
    present,
    schema,
    spoken,
    tokens,
    tool_call,
)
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


def _body(request: Request, model: str, wants: Collection[str]) -> Json:
    tools = [
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": schema(tool, wants),
            "strict": False,
        }
        for tool in request.tools
    ]
    return present(
        model=model,
        stream=True,
        store=False,
        include=["reasoning.encrypted_content"],
        prompt_cache_key=f"{crc32(request.system.encode()):x}",
        temperature=None if reasons(model) else request.model.temperature,
        reasoning=request.model.effort and {"effort": request.model.effort},
        max_output_tokens=request.model.max_tokens,
        tools=tools,
        instructions=request.system,
        input=_input(request, wants),
    )


def _input(request: Request, wants: Collection[str]) -> list[Json]:
    groups, with_marks = _ITEMS.of(request, wants), OPENAI_MARKS in wants
    for position in caching.openai_marks(request) if with_marks else ():
        groups[position] = [caching.marked(groups[position][0], caching.OPENAI_MARK, "input_text")]
    if with_marks and caching.opening_size(request) >= caching.SMALLEST_PREFIX:
        first = caching.marked(groups[0][0], {}, "input_text")
        opening = {"type": "input_text", "text": caching.OPENING} | caching.OPENAI_MARK
        groups[0] = [first | {"content": [opening, *first["content"]]}]
    return list(chain.from_iterable(groups))


def _items(message: Message, model: str, wants: Collection[str]) -> list[Json]:
    match message:
        case UserMessage(images=()):
            return [{"role": "user", "content": spoken(message)}]
        case UserMessage():
            parts = [{"type": "input_text", "text": text}] if (text := spoken(message)) else []
            return [{"role": "user", "content": parts + _images(message.images)}]
        case ToolMessage():
            parts = [{"type": "input_text", "text": message.text}, *_images(message.images)]
            output = parts if message.images else message.text
            return [{"type": "function_call_output", "call_id": message.call_id, "output": output}]
        case AssistantMessage():
            return _output(message, opaque(message, model))
        case _:
            assert_never(message)


_ITEMS = Wording(_items)


def _images(images: tuple[Image, ...]) -> list[Json]:
    return [{"type": "input_image", "image_url": data_url(i), "detail": "auto"} for i in images]


def _output(message: AssistantMessage, layout: list[Json] | None) -> list[Json]:
    """Gives an answer's items. `layout` has them in order, less the text and the calls."""
    calls = [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": plain_name(call.name),
            "arguments": call.arguments,
        }
        for call in message.calls
    ]
    if layout is None:
        # OpenAI infers the type, but llama.cpp does not.
        said = {"type": "message", "role": "assistant", "content": message.text}
        return [said, *calls] if message.text.strip() else [*calls]
    items = []
    for item in layout:
        if item["type"] == "reasoning":
            items.append(item)
        elif item["type"] == "function_call":
            items += [calls.pop(0) | item] if calls else []
        elif (text := item.pop("aside", message.text)).strip():
            content = [{"type": "output_text", "text": text, "annotations": []}]
            items.append(item | {"role": "assistant", "status": "completed", "content": content})
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    if message.text.strip() and not any(item.get("role") for item in items):
        items += _output(AssistantMessage(text=message.text), None)
    return items + calls


class _Reader(Reader):
    def __init__(self, request: Request, on_text: Callable[[str], None]) -> None:
        super().__init__(request, on_text)
        self._items: list[Json] = []
        self._speaking: object = None

    def event(self, data: Json) -> None:
        _refuse_chat_completion(data)
        match data.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                if self.shown and data.get("output_index") != self._speaking:
                    self.show("\n\n")
                self._speaking = data.get("output_index")
                self.show(data["delta"])
            case "response.output_item.done":
                self._items.append(data["item"])
            case "response.completed" | "response.incomplete" | "response.failed" as kind:
                self.whole({"output": []} | data["response"] | {"status": kind.partition(".")[2]})

    def whole(self, data: Json) -> None:
        _refuse_chat_completion(data)
        if data.get("status") in ("failed", "cancelled"):
            raise Refusal(data.get("error"))
        if (data.get("incomplete_details") or {}).get("reason") == "content_filter":
            raise Refusal("content_filter")
        # Some servers leave the items out of the last event, and some send only that event.
        self._items = max(self._items, data["output"] or [], key=len)
        self.usage = usage_of(data.get("usage"))
        self.truncated, self.ended = data.get("status") == "incomplete", True

    def content(self) -> tuple[str, list[ToolCall], object]:
        messages = [item for item in self._items if item["type"] == "message"]
        reply = [item for item in messages if item.get("phase") == "final_answer"] or messages
        layout, calls = [], []
        for item in self._items:
            kept = present(type=item["type"], id=item.get("id"), phase=item.get("phase"))
            if item["type"] == "reasoning" and (sealed := item.get("encrypted_content")):
                layout += [kept | {"summary": item.get("summary", []), "encrypted_content": sealed}]
            elif item["type"] == "function_call":
                calls.append(tool_call(item.get("call_id"), item["name"], item.get("arguments")))
                layout.append(kept)
            elif item["type"] == "message" and item not in reply:
                layout.append(kept | {"aside": _text(item)})
            elif reply and item is reply[-1]:
                layout.append(kept)
        text = "\n\n".join(map(_text, reply)) if reply else "".join(self.shown)
        wanted = any(item["type"] == "reasoning" or "phase" in item for item in layout)
        return text, calls, layout if wanted else None


def _refuse_chat_completion(data: Json) -> None:
    """Raises if the answer is a chat completion, which some servers give at any path."""
    if "choices" in data:
        raise Refusal("the server has no Responses API", 404)


def _text(item: Json) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])


def usage_of(usage: Json | None) -> Usage:
    return Usage(
        input=tokens(usage, "input_tokens"),
        output=tokens(usage, "output_tokens"),
        cached=tokens(usage, "input_tokens_details", "cached_tokens"),
        cache_written=tokens(usage, "input_tokens_details", "cache_write_tokens"),
    )


RESPONSES = Format("/responses", _body, _Reader)
