"""Transcripts: the calls, results and images of a turn, which the next turns still see."""

from collections.abc import Mapping, Sequence, Set
from functools import lru_cache
from itertools import takewhile

from tamago.domain.agent.context import Transcript, cleared, size_of, without_old_results
from tamago.domain.agent.loop import Loop
from tamago.domain.agent.setup import Setup
from tamago.domain.agent.shrinking import room
from tamago.domain.agent.stubs import is_bulky
from tamago.domain.agent.window import transcript_of
from tamago.domain.engine.events import Note
from tamago.domain.engine.flow import Flow
from tamago.domain.memory.records import Memory, Recalled
from tamago.domain.messages import (
    AssistantMessage,
    Message,
    ToolMessage,
    ToolSpec,
)


class TranscriptKept(Note):
    """A turn's messages as they stood at its end, and the tools that its skills had unlocked."""

    topic = "transcript.kept/1"
    step = "transcript"

    messages: tuple[Message, ...]
    tokens: int
    """An estimate for the messages, which spares every later turn from counting them."""
    unlocked: tuple[ToolSpec, ...] = ()
    guest: bool = False


def room_for_history(setup: Setup) -> int:
    """Gives the tokens that earlier turns may take, which leaves the new turn room to begin."""
    window = room(setup.window.tokens, setup.model) if setup.window else setup.context_tokens
    return min(setup.context_tokens, window) * 3 // 4


def keep_transcript(flow: Flow, loop: Loop, recalled: Recalled, ending: str) -> None:
    """Notes a turn's transcript, if it holds more than the words of its memory record."""
    setup, messages = loop.setup, loop.messages
    more = loop.tool_use.actions or any(map(is_bulky, messages))
    if not (setup.context_tokens and more):
        return
    if recalled.related:
        # The first message showed older records, which are other turns' text and not this one's.
        messages = [messages[0].but(note=""), *messages[1:]]
    whole, offered = closed(messages, ending, setup), set(setup.tools)
    kept = TranscriptKept(
        messages=whole,
        tokens=size_of(whole),
        unlocked=tuple(spec for spec in loop.tool_use.tools if spec not in offered),
        guest=loop.tool_use.started.guest,
    )
    flow.note(kept)


def closed(messages: Sequence[Message], ending: str, setup: Setup) -> Transcript:
    """Gives a turn's messages with every call answered and a reply at the end, however it ended."""
    whole = list(messages)
    if isinstance(whole[-1], AssistantMessage) and not whole[-1].calls:
        return tuple(whole)
    results = 0
    while isinstance(last := whole[-1 - results], ToolMessage):
        results += 1
    if isinstance(last, AssistantMessage):
        unanswered = last.calls[results:]
        whole += [ToolMessage(call_id=call.id, text=setup.say("cut-short")) for call in unanswered]
    return (*whole, AssistantMessage(text=ending or "(no reply)"))


def with_transcripts(
    window: Sequence[Memory],
    kept: Mapping[str, TranscriptKept],
    since_cut: Set[str],
    allowed: int,
    setup: Setup,
) -> tuple[tuple[Memory, ...], int]:
    """Gives the window with its turns' transcripts, cleared to `allowed` tokens, and its tokens.

    When the window is cut back, the provider must read all of it anew, so that is when old results
    are cleared at no cost. The turns `since_cut` are added oldest first, and cleared only when they
    overflow. The same window with one more turn therefore begins in the same way, which keeps the
    provider's cache.
    """
    whole = [kept[m.id].messages if m.id in kept else transcript_of(m) for m in window]
    at_cut = len(list(takewhile(lambda memory: memory.id not in since_cut, window)))
    aged = (*without_old_results(tuple(whole[:at_cut]), setup), *whole[at_cut:])
    turns: list[Transcript] = []
    size = 0
    for memory, turn in zip(window, aged, strict=True):
        own = kept.get(memory.id)
        turns.append(turn)
        size += own.tokens if own and own.messages == turn else _size_of_turn(turn)
        if size > allowed:
            turns = cleared(turns, allowed, setup).turns
            size = sum(map(size_of, turns))
    shown = tuple(
        _with_transcript(memory, turn, kept[memory.id].unlocked) if memory.id in kept else memory
        for memory, turn in zip(window, turns, strict=True)
        if turn
    )
    return shown, size


_size_of_turn = lru_cache(maxsize=64)(size_of)


@lru_cache(maxsize=64)
def _with_transcript(memory: Memory, turn: Transcript, unlocked: tuple[ToolSpec, ...]) -> Memory:
    """Gives the same object from turn to turn, so that it is redacted and encoded only once."""
    return memory.but(transcript=turn, unlocked=unlocked)
