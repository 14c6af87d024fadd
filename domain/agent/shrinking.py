"""Estimates the tokens in a request, and makes it smaller, oldest material first."""

import json
import string
from collections.abc import Callable, Iterator
from functools import lru_cache

from tamago.domain.messages import (
    AssistantMessage,
    Message,
    ModelChoice,
    Request,
    ToolMessage,
    UserMessage,
)
from tamago.domain.text import clip
from tamago.domain.tools import ToolSpec

OLDER_LIMITS = (4000, 1000, 200)
LATEST_LIMITS = (8000, 4000, 2000, 1000, 500, 200)
FINER_LIMITS = (16_000, 12_000, 8000, 6000, 4000, 3000, 2000, 1500, 1000, 500, 200)

IMAGE_TOKENS = 1500
MARKUP_TOKENS = 8
"""What a chat template puts around one message, call or tool."""
TOOL_GUIDE_TOKENS = 80
"""What a chat template says about calling tools."""
LONGEST_ANSWER = 4096

_TOKENS_PER_BYTE = (
    (f"{string.ascii_lowercase} ".encode(), 0.25),
    (string.ascii_uppercase.encode(), 0.7),
    (string.digits.encode(), 1.2),
    (bytes(range(128, 256)), 0.45),
)
_TOKENS_PER_MARK = 0.75


@lru_cache(maxsize=32)
def text_tokens(text: str) -> int:
    """Estimates a text's tokens, erring high. Digits and marks cost far more than words do."""
    rest, total = text.encode(errors="replace"), 0.0
    for kind, cost in _TOKENS_PER_BYTE:
        others = rest.translate(None, kind)
        rest, total = others, total + (len(rest) - len(others)) * cost
    return round(total + len(rest) * _TOKENS_PER_MARK)


def tokens(item: Request | Message) -> int:
    """Estimates the tokens of a message, or of a request with its system prompt and tools."""
    if isinstance(item, Request):
        return _opening_tokens(item.system, item.tools) + sum(map(tokens, item.conversation))
    if isinstance(item, AssistantMessage):
        calls = (2 * MARKUP_TOKENS + text_tokens(c.name + c.arguments) for c in item.calls)
        return MARKUP_TOKENS + text_tokens(item.text) + sum(calls)
    text = item.text if isinstance(item, ToolMessage) else item.content
    return MARKUP_TOKENS + text_tokens(text) + IMAGE_TOKENS * len(item.images)


@lru_cache(maxsize=8)
def _opening_tokens(system: str, specs: tuple[ToolSpec, ...]) -> int:
    """Estimates the part of a request that every step repeats."""
    tools = [MARKUP_TOKENS + text_tokens(each.description + each.parameters) for each in specs]
    guide = TOOL_GUIDE_TOKENS + MARKUP_TOKENS * len(tools) if tools else 0
    return MARKUP_TOKENS + text_tokens(system) + guide + sum(tools)


def room(window: int, model: ModelChoice) -> int:
    """Gives the tokens that a request may take, so that the window still holds an answer."""
    answer = model.max_tokens or min(window // 4, LONGEST_ANSWER)
    return window - min(answer, window // 2)


def size(request: Request) -> int:
    """Counts the characters in a request's conversation."""
    return sum(map(_size, request.conversation))


def fit(request: Request, characters: int) -> Request:
    """Cuts a conversation to a number of characters. Runs of version 1 replay through this."""
    return _first(_ever_smaller(request, LATEST_LIMITS), lambda each: size(each) <= characters)


def fit_tokens(request: Request, most: int, *, image_note: str, history_note: str) -> Request:
    """Returns the request within `most` tokens, or as near as it can get.

    Every call keeps its result, and what the user wrote in this run is never cut. Each cut
    leaves a mark for the model: the notes stand where images or earlier turns were.
    """

    def marked(smaller: Request) -> Request:
        if len(smaller.history) == len(request.history):
            return smaller
        return smaller.but(system=f"{smaller.system}\n\n{history_note}".strip())

    def candidates() -> Iterator[Request]:
        yield request
        # Earlier images go first, since each takes the room of several pages.
        plain = request.but(history=without_images(request.history, image_note))
        for smaller in _ever_smaller(plain, FINER_LIMITS):
            yield marked(smaller)
        for count in range(1, len(plain.messages) + 1):
            if getattr(plain.messages[count - 1], "images", ()):
                blinded = without_images(plain.messages[:count], image_note)
                fewer = plain.but(messages=blinded + plain.messages[count:])
                yield from map(marked, _ever_smaller(fewer, FINER_LIMITS))

    return _first(candidates(), lambda each: tokens(each) <= most)


def without_images(messages: tuple[Message, ...], note: str) -> tuple[Message, ...]:
    """Returns the messages with a note in place of their images."""

    def plain(message: Message) -> Message:
        if isinstance(message, AssistantMessage) or not message.images:
            return message
        if isinstance(message, ToolMessage):
            return message.but(images=(), text=f"{message.text}\n{note}".strip())
        return message.but(images=(), note=f"{message.note}\n{note}".strip())

    return tuple(map(plain, messages))


def _first(candidates: Iterator[Request], fits: Callable[[Request], bool]) -> Request:
    """Gives the first that fits, or else the last."""
    for candidate in candidates:
        if fits(candidate):
            break
    return candidate


def _ever_smaller(request: Request, latest_limits: tuple[int, ...]) -> Iterator[Request]:
    yield request
    messages = request.messages
    answers = [i for i, m in enumerate(messages) if isinstance(m, AssistantMessage)]
    split = answers[-1] if answers else 0
    history, older, latest = request.history, messages[:split], messages[split:]
    for limit in OLDER_LIMITS:
        history = tuple(_cut(m, limit, spoken=True) for m in request.history)
        older = tuple(_cut(m, limit) for m in messages[:split])
        yield request.but(history=history, messages=older + latest)
    # A user's message never stands between a call and its result, so it is a safe place to begin.
    for start, message in enumerate(history):
        if start and isinstance(message, UserMessage):
            yield request.but(history=history[start:], messages=older + latest)
    yield request.but(history=(), messages=older + latest)
    for limit in latest_limits:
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
