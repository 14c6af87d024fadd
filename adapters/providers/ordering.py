"""Puts any conversation into an order of roles that strict servers take.

This happens on the way out, so the recorded request stays as the workflow made it. What is sent for
a message depends only on its neighbours and on what came before, which keeps prefixes cacheable.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256

from tamago.domain.agent.tool_use import parse_arguments
from tamago.domain.messages import (
    AssistantMessage,
    Message,
    Request,
    ToolCall,
    ToolMessage,
    UserMessage,
)

ALTERNATION = "alternation"
"""The server refuses a user message straight after a tool result, as Mistral's templates do."""

SHORT_IDS = "short_ids"
"""The server takes only call ids of nine letters and digits."""

TEXT_RESULTS = "text_results"
"""The server takes no images in a tool result, so they follow in a user message."""

BRIDGE = AssistantMessage(text="(I have read the results.)")
NOTHING_SAID = UserMessage(text="…")
NO_RESULT = "No result was recorded for this call. It may or may not have run."

_ID, _SHORT_ID = re.compile(r"[A-Za-z0-9_-]{1,40}"), re.compile(r"[A-Za-z0-9]{9}")

Placed = tuple[int, Message]
"""A message, with the position in the conversation of the last message that went into it."""


def in_order(request: Request, wants: Collection[str]) -> Request:
    """The request as it can be sent.

    It begins with the user and does not end with the model. No role but `tool` speaks twice in a
    row, no text is blank, and each call has an id of its own and is followed by one result.
    """
    conversation = request.conversation
    placed: list[Placed] = []
    last = ""
    for position, message in _with_results(conversation, wants):
        role = message.role
        if role == last and (joined := _joined(placed[-1][1], message)):
            placed[-1] = (position, joined)
            continue
        if not last and role == "assistant":
            placed.append((position, NOTHING_SAID))
        elif last == "tool" and role == "user" and ALTERNATION in wants:
            placed.append((position, BRIDGE))
        placed.append((position, message))
        last = role
    if last in ("", "assistant"):
        placed.append((len(conversation), NOTHING_SAID))
    positions, messages = zip(*placed, strict=True)
    split = bisect_left(positions, len(request.history))
    return request.but(history=messages[:split], messages=messages[split:])


def _with_results(conversation: Sequence[Message], wants: Collection[str]) -> Iterator[Placed]:
    """Puts each call's result straight after it. Blank answers and results of no call are left."""
    taken: set[str] = set()
    for position, message in enumerate(conversation):
        if isinstance(message, UserMessage):
            yield position, message
        elif isinstance(message, AssistantMessage) and message.calls:
            calls = tuple(_sendable(call, taken, SHORT_IDS in wants) for call in message.calls)
            yield position, message if calls == message.calls else message.but(calls=calls)
            found = _results_after(conversation, position)
            shown = []
            for made, sent in zip(message.calls, calls, strict=True):
                results = found.get(made.id) or [ToolMessage(call_id=made.id, text=NO_RESULT)]
                result = _readable(results.pop(0), sent.id)
                if result.images and TEXT_RESULTS in wants:
                    caption = f"(The images in the result of {made.name}, not from the user.)"
                    shown.append(UserMessage(text=caption, images=result.images))
                    result = result.but(images=())
                yield position, result
            yield from ((position, each) for each in shown)
        elif isinstance(message, AssistantMessage) and message.text.strip():
            yield position, message


def _results_after(conversation: Sequence[Message], position: int) -> dict[str, list[ToolMessage]]:
    """The results that stand before the model's next calls, by their call's id."""
    found: dict[str, list[ToolMessage]] = {}
    for later in range(position + 1, len(conversation)):
        message = conversation[later]
        if isinstance(message, ToolMessage):
            found.setdefault(message.call_id, []).append(message)
        elif isinstance(message, AssistantMessage) and message.calls:
            break
    return found


def _sendable(call: ToolCall, taken: set[str], short_ids: bool) -> ToolCall:
    """The call with an id that is valid and not yet `taken`, and arguments that are an object."""
    id, valid = call.id, _SHORT_ID if short_ids else _ID
    while id in taken or not valid.fullmatch(id):
        id = sha256(f"{id!a}{len(taken)}".encode()).hexdigest()[:9]
    taken.add(id)
    arguments = call.arguments if parse_arguments(call.arguments) else "{}"
    return (
        call
        if (id, arguments) == (call.id, call.arguments)
        else call.but(id=id, arguments=arguments)
    )


def _readable(result: ToolMessage, id: str) -> ToolMessage:
    if result.text and not result.text.isspace():
        return result if id == result.call_id else result.but(call_id=id)
    return result.but(call_id=id, text="(an image)" if result.images else "(no output)")


def _joined(first: Message, second: Message) -> Message | None:
    """One message that says what both do, if they have the same author."""
    if isinstance(first, UserMessage) and isinstance(second, UserMessage):
        text = _paragraphs(first.content, second.content)
        return UserMessage(text=text, images=first.images + second.images)
    if isinstance(first, AssistantMessage) and isinstance(second, AssistantMessage):
        return AssistantMessage(text=_paragraphs(first.text, second.text), calls=second.calls)
    return None


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())
