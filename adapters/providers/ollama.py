"""Ollama's own chat API. Unlike its Chat Completions, it takes the size of the context."""

import json
from collections.abc import Callable, Collection
from functools import partial

from tamago.adapters.providers.ordering import TEXT_RESULTS
from tamago.adapters.providers.wire import (
    Format,
    Json,
    Reader,
    encoded,
    function_tools,
    opaque,
    plain_name,
    present,
    spoken,
    tokens,
    tool_call,
)
from tamago.domain.messages import Request, ToolCall, ToolMessage, Usage, UserMessage

_THINK = {"none": False, "minimal": "low", "low": "low", "medium": "medium"}


def ollama_format(window: int, *, thinks: bool) -> Format:
    """Returns the format that asks for `window` tokens. Only a model that `thinks` takes effort."""
    write = partial(_body, window, thinks)
    return Format("/api/chat", write, _Reader, frozenset({TEXT_RESULTS}), (window, int(thinks)))


def _body(window: int, thinks: bool, request: Request, model: str, wants: Collection[str]) -> Json:
    choice = request.model
    return present(
        model=model,
        # By default Ollama drops whatever does not fit, and answers as if it had read it all.
        truncate=False,
        shift=False,
        think=_THINK.get(choice.effort, "high") if thinks and choice.effort else None,
        options=present(
            num_ctx=window, temperature=choice.temperature, num_predict=choice.max_tokens
        ),
        tools=function_tools(request, wants),
        messages=_messages(request),
    )


def _messages(request: Request) -> list[Json]:
    sent: list[Json] = []
    if request.system.strip():
        sent.append({"role": "system", "content": request.system})
    names: dict[str, str] = {}
    for message in request.conversation:
        if isinstance(message, UserMessage):
            fields = present(content=spoken(message), images=list(map(encoded, message.images)))
        elif isinstance(message, ToolMessage):
            id = message.call_id
            fields = present(content=message.text, tool_call_id=id, tool_name=names.get(id))
        else:
            names = {call.id: plain_name(call.name) for call in message.calls}
            calls = [
                {
                    "id": c.id,
                    "function": {"name": names[c.id], "arguments": json.loads(c.arguments)},
                }
                for c in message.calls
            ]
            thinking = (opaque(message, request.model.name) or {}).get("thinking")
            fields = present(content=message.text, tool_calls=calls, thinking=thinking)
        sent.append({"role": message.role, "content": ""} | fields)
    return sent


class _Reader(Reader):
    json_lines = True

    def __init__(self, request: Request, on_text: Callable[[str], None]) -> None:
        super().__init__(request, on_text)
        self._calls: list[ToolCall] = []
        self._thinking: list[str] = []

    def event(self, data: Json) -> None:
        message = data.get("message") or {}
        self.show(message.get("content") or "")
        self._thinking.append(message.get("thinking") or "")
        for call in message.get("tool_calls") or ():
            function = call["function"]
            self._calls.append(
                tool_call(call.get("id"), function["name"], function.get("arguments"))
            )
        if data.get("done"):
            self.ended, self.truncated = True, data.get("done_reason") == "length"
            read, written = tokens(data, "prompt_eval_count"), tokens(data, "eval_count")
            self.usage = Usage(input=read, output=written)

    def whole(self, data: Json) -> None:
        self.event(data)

    def content(self) -> tuple[str, list[ToolCall], object]:
        return "".join(self.shown), self._calls, present(thinking="".join(self._thinking))
