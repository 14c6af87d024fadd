"""Puts any conversation into an order of roles that strict servers take.

This happens on the way out, so the recorded request stays as the workflow made it. What is sent for
a message depends only on its neighbours and on what came before, which keeps prefixes cacheable.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Hashable, Iterator, Sequence
from copy import copy
from hashlib import sha256
from typing import Self

from tamago.adapters.providers.repeats import Earlier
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

_conversations, _histories = Earlier["_Ordering"](), Earlier["_Ordering"]()
"""A step's request extends the last conversation. A new turn's may extend only its history."""


def in_order(request: Request, wants: Collection[str]) -> Request:
    """Gives the request as it can be sent.

    It begins with the user and does not end with the model. No role but `tool` speaks twice in a
    row, no text is blank, and each call has an id of its own and is followed by one result.
    """
    conversation = request.conversation
    key = conversation[:1], frozenset(wants)
    ordering = _conversations.take(key)
    if not (ordering and ordering.leads_to(conversation)):
        ordering = _of_history(request.history, key, wants)
    placed = ordering.extended(conversation)
    if not placed or placed[-1][1].role == "assistant":
        placed.append((len(conversation), NOTHING_SAID))
    _conversations.keep(key, ordering)
    positions, messages = zip(*placed, strict=True)
    split = bisect_left(positions, len(request.history))
    return request.but(history=messages[:split], messages=messages[split:])


def _of_history(history: tuple[Message, ...], key: Hashable, wants: Collection[str]) -> "_Ordering":
    """Gives an ordering from which any conversation with this history can go on."""
    ordering = _histories.take(key)
    if not (ordering and ordering.leads_to(history)):
        ordering = _Ordering(wants)
    ordering.extended(history)
    _histories.keep(key, ordering.copy())
    return ordering if ordering.leads_to(history) else _Ordering(wants)


class _Ordering:
    """One conversation, as far as it has been put in order."""

    def __init__(self, wants: Collection[str]) -> None:
        self._wants = wants
        self._done: tuple[Message, ...] = ()
        self._placed: list[Placed] = []
        self._taken: set[str] = set()
        self._lacks_result = False
        """Whether a call has no result, which a later message might still bring."""

    def copy(self) -> Self:
        other = copy(self)
        other._placed, other._taken = self._placed.copy(), self._taken.copy()
        return other

    def leads_to(self, conversation: tuple[Message, ...]) -> bool:
        return not self._lacks_result and conversation[: len(self._done)] == self._done

    def extended(self, conversation: tuple[Message, ...]) -> list[Placed]:
        """Orders the messages that are new, and gives all of them."""
        for position in range(len(self._done), len(conversation)):
            message = conversation[position]
            if isinstance(message, AssistantMessage) and message.calls:
                for each in self._with_results(message, _results_after(conversation, position)):
                    self._place(position, each)
            elif message.role == "user" or (message.role == "assistant" and message.text.strip()):
                self._place(position, message)
        self._done = conversation
        return self._placed.copy()

    def _place(self, position: int, message: Message) -> None:
        placed = self._placed
        last = placed[-1][1] if placed else None
        if last and (joined := _joined(last, message)):
            placed[-1] = (position, joined)
            return
        if last is None and message.role == "assistant":
            placed.append((position, NOTHING_SAID))
        elif last and (last.role, message.role) == ("tool", "user") and ALTERNATION in self._wants:
            placed.append((position, BRIDGE))
        placed.append((position, message))

    def _with_results(
        self, message: AssistantMessage, found: dict[str, list[ToolMessage]]
    ) -> Iterator[Message]:
        """Puts each call's result straight after it. Results of no call are left out."""
        short_ids, shown = SHORT_IDS in self._wants, []
        calls = tuple(_sendable(call, self._taken, short_ids) for call in message.calls)
        yield message if calls == message.calls else message.but(calls=calls)
        for made, sent in zip(message.calls, calls, strict=True):
            self._lacks_result |= not found.get(made.id)
            results = found.get(made.id) or [ToolMessage(call_id=made.id, text=NO_RESULT)]
            result = _readable(results.pop(0), sent.id)
            if result.images and TEXT_RESULTS in self._wants:
                caption = f"(The images in the result of {made.name}, not from the user.)"
                shown.append(UserMessage(text=caption, images=result.images))
                result = result.but(images=())
            yield result
        yield from shown


def _results_after(conversation: Sequence[Message], position: int) -> dict[str, list[ToolMessage]]:
    """Gives the results that stand before the model's next calls, by their call's id."""
    found: dict[str, list[ToolMessage]] = {}
    for later in range(position + 1, len(conversation)):
        message = conversation[later]
        if isinstance(message, ToolMessage):
            found.setdefault(message.call_id, []).append(message)
        elif isinstance(message, AssistantMessage) and message.calls:
            break
    return found


def _sendable(call: ToolCall, taken: set[str], short_ids: bool) -> ToolCall:
    """Gives the call a valid id that is not yet `taken`, and arguments that are an object."""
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
    """Gives one message that says what both do, if they have the same author."""
    if isinstance(first, UserMessage) and isinstance(second, UserMessage):
        text = _paragraphs(first.content, second.content)
        return UserMessage(text=text, images=first.images + second.images)
    if isinstance(first, AssistantMessage) and isinstance(second, AssistantMessage):
        return AssistantMessage(text=_paragraphs(first.text, second.text), calls=second.calls)
    return None


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())
