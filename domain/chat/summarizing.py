"""The run that folds turns into a conversation's summary, and what it is given to read."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from tamago.domain.agent.context import cleared, size_of
from tamago.domain.agent.model import Asker, AskModel
from tamago.domain.agent.setup import Setup, SetupRead
from tamago.domain.agent.shrinking import tokens
from tamago.domain.agent.transcripts import TranscriptKept, room_for_history
from tamago.domain.agent.window import history, preface, transcript_of
from tamago.domain.engine.events import Entry, Note, RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed
from tamago.domain.memory.records import Memory, Recalled, TurnRemembered
from tamago.domain.memory.summaries import Summary, Thread
from tamago.domain.messages import Request, ToolSpec, UserMessage
from tamago.domain.text import clip

MOST_WORDS = 400

_TAG = re.compile(r"</?summar(y|ize)>", re.IGNORECASE)


class SummaryStarted(RunStarted):
    """Holds all that the model reads, and names where each part came from.

    So `forget` erases the run with any of its sources, and `,undo` withdraws its summary.
    """

    topic = "summary.started/1"
    workflow = "summary"
    ordered = False
    setup: Setup
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    base: Memory | None = None
    window: tuple[Memory, ...]
    covers: tuple[str, ...]
    """The records that it adds to its base, oldest first."""
    ids: tuple[str, ...] = ()
    """The runs that kept the facts in `system`."""


class SummaryMade(Note):
    topic = "summary.made/1"
    step = "summary"
    text: str


async def summarize(flow: Flow, started: SummaryStarted) -> RunEnded:
    setup = started.setup
    words = min(MOST_WORDS, room_for_history(setup) // 12)
    asker = Asker(setup)
    answer = await asker.ask(flow, _request(started, words))
    if answer.message.calls:
        # The tools were offered only because they begin the cached prefix. Without them nothing is
        # cached, so the second request is kept small.
        said = tuple(
            each.but(transcript=()) for each in started.window if each.id in started.covers
        )
        plain = started.but(system=setup.say("summary-system"), tools=(), window=said)
        answer = await asker.ask(flow, _request(plain, words))
    text = _TAG.sub("", answer.message.text).strip()
    if not text or answer.message.calls or answer.truncated:
        raise Failed("The model gave no whole summary.")
    # Models overrun a limit in words, but a summary must never crowd out the window.
    text = clip(text, words * 16)
    flow.note(SummaryMade(text=text))
    return RunEnded(output=text)


def _request(started: SummaryStarted, words: int) -> Request:
    return Request(
        model=started.setup.model,
        system=started.system,
        tools=started.tools,
        history=(*preface(started.setup, started.base), *chain(*history(started.window))),
        messages=(UserMessage(text=started.setup.say("summarize", words=words)),),
    )


class EndedTurn(NamedTuple):
    """What a summary needs to know of the turn that it follows."""

    id: str
    guest: bool
    setup: Setup
    recalled: Recalled
    request: Request
    """Its first request, whose prefix the provider has cached."""
    own: Memory

    @classmethod
    def of(cls, started: RunStarted, entries: Iterable[Entry], id_: str) -> "EndedTurn | None":
        """Gives None for a run that was no conversation with the model, or wants no summary."""
        first = {type(e.event): e.event for e in reversed([*entries]) if "/" not in e.address}
        match [first.get(kind) for kind in (SetupRead, Recalled, AskModel, TurnRemembered)]:
            case [
                SetupRead() as read,
                Recalled() as seen,
                AskModel() as ask,
                TurnRemembered() as r,
            ]:
                if not read.setup.summarizes or r.hidden or r.schedule:
                    return None
                kept = first.get(TranscriptKept)
                transcript = kept.messages if isinstance(kept, TranscriptKept) else ()
                own = Memory(id=id_, input=r.input, output=r.output, actions=r.actions)
                own = own.but(transcript=transcript)
                return cls(id_, started.guest, read.setup, seen, ask.request, own)
        return None

    def crowded_out(self) -> set[str]:
        """Gives the records that the token budget will take out of the next turn's window."""
        room, window = room_for_history(self.setup), (*self.recalled.window, self.own)
        if self.recalled.window_tokens + size_of(transcript_of(self.own)) <= room:
            return set()
        turns = cleared(history(window), room, self.setup).turns
        return {memory.id for memory, turn in zip(window, turns, strict=True) if not turn}

    def is_due(self, thread: Thread, crowded_out: Collection[str]) -> bool:
        """Tells whether a turn that no summary covers has left the window, or soon will."""
        staying = {self.id, *(memory.id for memory in self.recalled.window)} - set(crowded_out)
        leaving = thread.is_due() or thread.leaves_out(staying)
        return leaving and len(thread.backlog) > 1 and thread.backlog[-1] == self.id


def from_cached_prefix(turn: EndedTurn, thread: Thread) -> SummaryStarted | None:
    """Plans a summary that reads just what the turn read, unless that lacks a turn or is large."""
    recalled, setup = turn.recalled, turn.setup
    window = [memory.id for memory in recalled.window]
    base = thread.shown_with(window)
    covers = thread.turns_after(base)[:-1]
    opening = turn.request.but(messages=())
    expected = (*preface(setup, _quoted(base)), *chain(*history(recalled.window)))
    fits = tokens(opening) <= room_for_history(setup) * 7 // 6
    if not (set(covers) <= set(window) and opening.history == expected and fits):
        return None
    return _started(turn, base, recalled.window, covers).but(
        system=opening.system,
        tools=opening.tools,
        ids=tuple(fact.id for fact in recalled.facts),
        guest=turn.guest,
    )


def from_words(turn: EndedTurn, base: Summary | None, turns: Sequence[Memory]) -> SummaryStarted:
    """Plans a summary of as many of the turns as fit, from their words alone."""
    room = room_for_history(turn.setup) * 3 // 4
    window: list[Memory] = []
    size = 0
    for each in turns:
        # A token is about four bytes, so one turn takes at most half of the room.
        memory = each.but(input=clip(each.input, room), output=clip(each.output, room))
        size += size_of(transcript_of(memory))
        if window and size > room:
            break
        window.append(memory)
    started = _started(turn, base, window, [memory.id for memory in window])
    return started.but(system=turn.setup.say("summary-system"), guest=not base or base.guest)


def _started(
    turn: EndedTurn, base: Summary | None, window: Sequence[Memory], covers: Sequence[str]
) -> SummaryStarted:
    return SummaryStarted(
        input=f"Summarize {len(covers)} turns",
        setup=turn.setup,
        base=_quoted(base),
        window=tuple(window),
        covers=tuple(covers),
    )


def _quoted(summary: Summary | None) -> Memory | None:
    return summary.quoted if summary else None
