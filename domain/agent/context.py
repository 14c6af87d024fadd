"""Keeps a conversation within its working budget, by clearing what is old in one batch.

Between two batches each request only extends the last, so the provider's cache keeps hitting.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from tamago.domain.agent.setup import Setup
from tamago.domain.agent.shrinking import tokens
from tamago.domain.agent.stubs import Original, is_bulky, is_stub, originals_in, stubbed
from tamago.domain.messages import AssistantMessage, Message, ToolMessage, UserMessage
from tamago.domain.text import clip

KEPT_RESULTS = 5
"""At least so many of the latest results stay whole, while they take under half of the room."""

KEPT_TURNS = 3
"""So many of the latest turns keep all their results, unless the budget is exceeded."""

Transcript = tuple[Message, ...]
"""The messages of one turn."""


class Cleared(NamedTuple):
    """Turns after a batch. One that was left out is empty. `originals` are the last turn's."""

    turns: list[Transcript]
    originals: tuple[Original, ...]


def size_of(messages: Sequence[Message]) -> int:
    """Estimates the tokens of some messages."""
    return sum(map(tokens, messages))


def cleared(turns: Sequence[Transcript], room: int, setup: Setup) -> Cleared:
    """Shrinks turns, given oldest first, to well under `room` tokens.

    Old results become stubs. If the stubs themselves crowd the room, the oldest steps are folded
    into the notes that the model wrote beside them. Last of all, whole earlier turns are left out.
    """
    kept = _kept_count([message for turn in turns for message in turn], room)
    split = _split(turns, kept)
    originals = list(originals_in(split[-1][0]))
    old = [tuple(stubbed(message, setup) for message in part) for part, _ in split]
    if sum(size_of(part) for part in old if _has_steps(part)) > room // 8:
        stubs = _split(old, _latest_steps([m for part in old for m in part], room // 16))
        folded = len(stubs[-1][0])
        originals += originals_in(_unstubbed(split[-1][0][:folded], setup), short_too=True)
        old = [(*_folded(oldest, room, setup), *rest) for oldest, rest in stubs]
    result = [(*part, *new) for part, (_, new) in zip(old, split, strict=True)]
    return Cleared(_without_oldest(result, room), tuple(dict.fromkeys(originals)))


def _recent_count(turns: Sequence[Transcript]) -> int:
    """Counts the latest messages that stay whole when results are cleared only for their age.

    Short results are never cleared, so they take none of the places of those that are kept.
    """
    messages = (message for turn in reversed(turns) for message in reversed(turn))
    places = [
        count
        for count, message in enumerate(messages, 1)
        if is_bulky(message) and not isinstance(message, AssistantMessage)
    ]
    return max([sum(map(len, turns[-KEPT_TURNS:])), *places[:KEPT_RESULTS]])


@lru_cache(maxsize=32)
def without_old_results(turns: tuple[Transcript, ...], setup: Setup) -> tuple[Transcript, ...]:
    """Gives turns with stubs for all but their recent results.

    Every turn until the window's next cut asks for the same, so the answer is cached.
    """
    return tuple(
        (*(stubbed(m, setup) if is_bulky(m) else m for m in old), *recent) if old else recent
        for old, recent in _split(turns, _recent_count(turns))
    )


def _kept_count(messages: Sequence[Message], room: int) -> int:
    """Counts the latest messages that stay whole. What the model has not yet seen always does."""
    spent = results = 0
    unseen = True
    for count, message in enumerate(reversed(messages)):
        allowance = room // 2 if results < KEPT_RESULTS else room // 8
        if isinstance(message, AssistantMessage):
            spent += tokens(message) if message.calls else 0
        elif isinstance(message, ToolMessage) or is_bulky(message):
            spent, results = spent + tokens(message), results + 1
        if spent > allowance and not unseen:
            return count
        unseen &= not isinstance(message, AssistantMessage)
    return len(messages)


def _latest_steps(messages: Sequence[Message], allowance: int) -> int:
    """Counts the latest messages that fit the allowance, without parting a call from its result.

    The last step always counts, since some of its results may lie beyond these messages.
    """
    spent = whole = 0
    for count, message in enumerate(reversed(messages), 1):
        spent += tokens(message)
        if whole and spent > allowance:
            break
        if isinstance(message, AssistantMessage):
            whole = count
    return whole


def _split(turns: Sequence[Transcript], latest: int) -> list[tuple[Transcript, Transcript]]:
    """Parts each turn into what precedes the `latest` messages of all, and what is among them."""
    earlier = sum(map(len, turns)) - latest
    parts = []
    for turn in turns:
        parts.append((turn[: max(earlier, 0)], turn[max(earlier, 0) :]))
        earlier -= len(turn)
    return parts


def _has_steps(messages: Transcript) -> bool:
    return any(isinstance(message, ToolMessage) for message in messages)


def _unstubbed(messages: Transcript, setup: Setup) -> Iterator[Message]:
    """Leaves out the stubs of earlier batches, whose originals are in the log already."""
    return (message for message in messages if not is_stub(message, setup))


def _folded(messages: Transcript, room: int, setup: Setup) -> Iterator[Message]:
    """Keeps the user's words, and puts the model's notes in the place of each row of steps."""
    mark = UserMessage(text=setup.say("steps-folded"))
    for spoken, group in groupby(messages, lambda m: isinstance(m, UserMessage) and m != mark):
        row = tuple(group)
        if spoken or not (_has_steps(row) or mark in row):
            yield from row
            continue
        *steps, last = row
        reply = isinstance(last, AssistantMessage) and not last.calls
        texts = (m.text for m in (steps if reply else row) if isinstance(m, AssistantMessage))
        # A token is about four bytes, so the notes may take a sixteenth of the room.
        if notes := clip("\n".join(filter(str.strip, texts)), max(room // 4, 200)):
            yield AssistantMessage(text=notes)
        yield from (mark, last) if reply else (mark,)


def _without_oldest(turns: list[Transcript], room: int) -> list[Transcript]:
    """Empties the oldest turns if words alone still crowd the room. The last turn always stays."""
    sizes = [size_of(turn) for turn in turns]
    dropped = 0
    if sum(sizes) > room * 7 // 8:
        while dropped < len(turns) - 1 and sum(sizes[dropped:]) > room * 5 // 8:
            dropped += 1
    return [()] * dropped + turns[dropped:]
