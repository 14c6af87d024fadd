"""Makes a request smaller after a context overflow, oldest material first."""

import json
from collections.abc import Iterator

from tamago.domain.agent.messages import (
    AssistantMessage,
    Message,
    Request,
    ToolMessage,
    UserMessage,
)
from tamago.domain.text import clip

OLDER_LIMITS = (4000, 1000, 200)
LATEST_LIMITS = (8000, 4000, 2000, 1000, 500, 200)


def size(request: Request) -> int:
    """The characters in its conversation."""
    return sum(map(_size, request.conversation))


def fit(request: Request, room: int) -> Request:
    """The request with at most `room` characters of conversation, or as near as it can get.

    Every call keeps its result, and what the user has just written is never cut.
    """
    smaller = request
    for smaller in _ever_smaller(request):
        if size(smaller) <= room:
            break
    return smaller


def _ever_smaller(request: Request) -> Iterator[Request]:
    yield request
    messages = request.messages
    answers = [i for i, m in enumerate(messages) if isinstance(m, AssistantMessage)]
    split = answers[-1] if answers else 0
    history, older, latest = request.history, messages[:split], messages[split:]
    for limit in OLDER_LIMITS:
        history = tuple(_cut(m, limit, spoken=True) for m in request.history)
        older = tuple(_cut(m, limit) for m in messages[:split])
        yield request.but(history=history, messages=older + latest)
    for start, message in enumerate(history):
        if start and isinstance(message, UserMessage):
            yield request.but(history=history[start:], messages=older + latest)
    yield request.but(history=(), messages=older + latest)
    for limit in LATEST_LIMITS:
        yield request.but(history=(), messages=older + tuple(_cut(m, limit) for m in latest))


def _size(message: Message) -> int:
    if isinstance(message, AssistantMessage):
        return len(message.text) + sum(len(call.arguments) for call in message.calls)
    return len(message.text if isinstance(message, ToolMessage) else message.content)


def _cut(message: Message, limit: int, *, spoken: bool = False) -> Message:
    if isinstance(message, UserMessage):
        text = clip(message.text, limit) if spoken else message.text
        return message.but(text=text, note=clip(message.note, limit))
    if isinstance(message, ToolMessage):
        return message.but(text=clip(message.text, limit))
    calls = tuple(
        call.but(arguments=json.dumps({"shortened": clip(call.arguments, limit // 2)}))
        if len(call.arguments) > limit
        else call
        for call in message.calls
    )
    return message.but(text=clip(message.text, limit), calls=calls)
