"""Chat Completions, as OpenAI and the many servers that imitate it speak it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import assert_never

from tamago.adapters.providers import caching
from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.ordering import TEXT_RESULTS
from tamago.adapters.providers.presets import (
    CLAUDE_MARKS,
    EFFORT_OBJECT,
    LOW_EFFORTS,
    OPENAI_MARKS,
    THINKING_SWITCH,
    reasons,
)
from tamago.adapters.providers.repeats import Wording
from tamago.adapters.providers.wire import (
    Format,
    Json,
    Reader,
    compact,
    data_url,
    function_tools,
    opaque,
    plain_name,
    present,
    spoken,
    tokens,
    tool_call,
)
from tamago.domain.agent.tool_use import parse_arguments
from tamago.domain.messages import (
    AssistantMessage,
    Message,
    Request,
    ToolCall,
    ToolMessage,
    Usage,
    UserMessage,
)

UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
"""What Gemini accepts on a call that another model made."""


def _body(request: Request, model: str, wants: Collection[str]) -> Json:
    limit = "max_completion_tokens" if reasons(model) else "max_tokens"
    return present(
        model=model,
        stream=True,
        stream_options={"include_usage": True},
        temperature=None if reasons(model) else request.model.temperature,
        **{limit: request.model.max_tokens},
        tools=function_tools(request, wants),
        **_effort(request.model.effort, wants),
        messages=_messages(request, wants),
    )


def _effort(effort: str, wants: Collection[str]) -> Json:
    if effort and EFFORT_OBJECT in wants:
        return {"reasoning": {"effort": effort}}
    if effort == "none" and THINKING_SWITCH in wants:
        return {"thinking": {"type": "disabled"}}
    too_high = effort in ("xhigh", "max") and LOW_EFFORTS in wants
    return {"reasoning_effort": "high" if too_high else effort}


def _messages(request: Request, wants: Collection[str]) -> list[Json]:
    system = [{"role": "system", "content": request.system}] if request.system.strip() else []
    messages = _MESSAGES.of(request, wants)
    if CLAUDE_MARKS in wants:
        mark, positions = caching.CLAUDE_MARK, caching.claude_marks(request)
    elif OPENAI_MARKS in wants:
        mark, positions = caching.OPENAI_MARK, caching.openai_marks(request)
    else:
        return system + messages
    for position in positions:
        messages[position] = caching.marked(messages[position], mark, "text")
    return [caching.marked(each, mark, "text") for each in system] + messages


def _message(message: Message, model: str, wants: Collection[str]) -> Json:
    match message:
        case UserMessage(images=()):
            return {"role": "user", "content": spoken(message)}
        case UserMessage():
            text = [{"type": "text", "text": said}] if (said := spoken(message)) else []
            urls = [{"url": data_url(image)} for image in message.images]
            images = [{"type": "image_url", "image_url": url} for url in urls]
            return {"role": "user", "content": [*text, *images]}
        case ToolMessage():
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
        case AssistantMessage():
            return _assistant(message, opaque(message, model) or {}, wants)
        case _:
            assert_never(message)


_MESSAGES = Wording(_message)


def _assistant(message: AssistantMessage, fields: Json, wants: Collection[str]) -> Json:
    extras = fields.pop("calls", {"0": UNSIGNED} if "thought_signature" in wants else {})
    if "reasoning_content" in wants:
        fields.setdefault("reasoning_content", "")
    if message.calls:
        fields["tool_calls"] = [
            present(
                id=call.id,
                type="function",
                function={"name": plain_name(call.name), "arguments": call.arguments},
                extra_content=extras.get(str(number)),
            )
            for number, call in enumerate(message.calls)
        ]
    return {"role": "assistant", "content": message.text if message.text.strip() else None} | fields


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json | None = None


class _Reader(Reader):
    def __init__(self, request: Request, on_text: Callable[[str], None]) -> None:
        super().__init__(request, on_text)
        self._calls: list[_Call] = []
        self._thoughts: dict[str, list[str]] = {}
        self._details: list[Json] = []
        self._extra: Json | None = None

    def event(self, data: Json) -> None:
        if usage := data.get("usage"):
            self.usage = _usage(usage)
        for choice in data.get("choices") or ():
            self._take(choice.get("delta") or choice.get("message") or {})
            reason = choice.get("finish_reason")
            if reason in ("error", "content_filter", "insufficient_system_resource"):
                raise Refusal(choice.get("error") or reason)
            self.truncated |= reason == "length"
            self.ended |= bool(reason)

    def whole(self, data: Json) -> None:
        for index, call in enumerate(data["choices"][0]["message"].get("tool_calls") or ()):
            call["index"] = index
        self.event(data)
        self.done()

    def done(self) -> None:
        self.ended = True

    def content(self) -> tuple[str, list[ToolCall], object]:
        fields: Json = {name: "".join(pieces) for name, pieces in self._thoughts.items()}
        if self._details or "reasoning_content" in fields:
            fields.pop("reasoning", None)  # Beside either, it repeats the same words.
        calls = [call for call in self._calls if call.name or call.arguments]
        extras = {number: call.extra for number, call in enumerate(calls) if call.extra}
        fields |= present(
            reasoning_details=self._details, extra_content=self._extra, calls=extras or None
        )
        made = [tool_call(call.id, call.name, "".join(call.arguments)) for call in calls]
        return "".join(self.shown), made, fields

    def _take(self, delta: Json) -> None:
        text = delta.get("content") or delta.get("refusal") or ""
        self.show(text if isinstance(text, str) else "".join(p.get("text", "") for p in text))
        for name in ("reasoning_content", "reasoning"):
            if isinstance(thought := delta.get(name), str):
                self._thoughts.setdefault(name, []).append(thought)
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        self._extra = delta.get("extra_content") or self._extra
        for piece in delta.get("tool_calls") or ():
            function = piece.get("function") or {}
            call = self._call_for(piece.get("index"), piece.get("id"), function)
            call.id, call.name = call.id or piece.get("id"), call.name or function.get("name", "")
            call.extra = piece.get("extra_content") or call.extra
            if given := function.get("arguments"):
                call.arguments.append(given if isinstance(given, str) else compact(given))

    def _call_for(self, index: int | None, id: str | None, function: Json) -> _Call:
        """Finds a piece's call: by index, by id, or the latest. Some servers number all 0."""
        for call in reversed(self._calls):
            if call.index == index if index is not None else id in (None, "", call.id):
                named = call.name and function.get("name")
                full = named and parse_arguments("".join(call.arguments)) is not None
                if not ((named and id and id != call.id) or (full and function.get("arguments"))):
                    return call
                break
        self._calls.append(_Call(index))
        return self._calls[-1]

    def _add_detail(self, detail: Json) -> None:
        """Joins the pieces of a block of reasoning, which OpenRouter wants back whole."""
        last = self._details[-1] if self._details else {}
        same = all(last.get(name) == detail.get(name) for name in ("type", "index"))
        if last and same and "data" not in detail:
            for name, value in present(**detail).items():
                last[name] = (
                    (last.get(name) or "") + value if name in ("text", "summary") else value
                )
        else:
            self._details.append(detail)


def _usage(usage: Json) -> Usage:
    input = tokens(usage, "prompt_tokens")
    cached = tokens(usage, "prompt_tokens_details", "cached_tokens")
    return Usage(
        input=input,
        # Gemini counts its thinking in the total only, and charges for it as output.
        output=max(tokens(usage, "completion_tokens"), tokens(usage, "total_tokens") - input),
        cached=cached or tokens(usage, "prompt_cache_hit_tokens"),
        cache_written=tokens(usage, "prompt_tokens_details", "cache_write_tokens"),
    )


CHAT = Format("/chat/completions", _body, _Reader, frozenset({TEXT_RESULTS}))
