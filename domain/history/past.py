"""The past of some runs: the events before them that made their channel's memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tamago.domain.agent.context import size_of
from tamago.domain.agent.setup import Setup
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.chat.summarizing import SummaryMade, SummaryStarted
from tamago.domain.engine.events import Entry, Event, Forgotten
from tamago.domain.memory.facts import FactKept, FactRestored
from tamago.domain.memory.records import (
    BUSY_GAP,
    LARGEST_WINDOW,
    Memory,
    Recalled,
    RecordImported,
    TurnRemembered,
)

LEFT_OUT = "(left out of the recording)"
"""Stands for the words of a record or a fact that none of the runs was shown."""


@dataclass(frozen=True)
class Past:
    """The events before some runs. It is `whole` if nothing was left out or forgotten."""

    entries: Sequence[Entry]
    whole: bool


def recalled_in(runs: Iterable[Sequence[Entry]]) -> list[Recalled]:
    return [entry.event for run in runs for entry in run if isinstance(entry.event, Recalled)]


def shareable_past(past: Past, shown: Sequence[Recalled]) -> Past:
    """Keeps only the words that the runs were `shown`.

    Of the other recent records it keeps the times and links, which decide a window's extent.
    """
    windows = [memory for each in reversed(shown) for memory in each.window]
    # A delegated task's window has no transcripts, though the turn that began it was shown them.
    held = {memory.id: memory for memory in sorted(windows, key=lambda m: bool(m.transcript))}
    facts = {fact.input for each in shown for fact in each.facts}
    held |= {each.summary.id: each.summary for each in shown if each.summary}
    recent = _recent([entry for entry in past.entries if _record_id(entry)])
    entries = []
    for entry in past.entries:
        id_ = _record_id(entry)
        if not id_ or id_ in held or id_ in recent:
            event = _shared(entry.event, held.get(id_ or entry.stream), facts)
            entries += [replace(entry, event=event)] if event else []
    return Past(entries, past.whole and entries == list(past.entries))


def _record_id(entry: Entry) -> str:
    if isinstance(entry.event, RecordImported):
        return entry.event.record.id
    return entry.stream if isinstance(entry.event, TurnRemembered) else ""


def _recent(records: Sequence[Entry]) -> set[str]:
    """More records than a window holds, and all since the silence before them."""
    first = max(len(records) - 2 * LARGEST_WINDOW, 0)
    while first and records[first].at - records[first - 1].at <= BUSY_GAP:
        if not isinstance(records[first - 1].event, TurnRemembered):
            break
        first -= 1
    return set(map(_record_id, records[first:]))


def _shared(event: Event, held: Memory | None, facts: set[str]) -> Event | None:
    match event:
        case TurnRemembered():
            return event if held else event.but(input=LEFT_OUT, output="", actions=())
        case RecordImported(record=record):
            blank = {} if held else {"input": LEFT_OUT, "output": "", "compacted_actions": ()}
            return event.but(record=record.but(input_intents="", **blank))
        case TranscriptKept() if held and held.transcript:
            same = event.messages == held.transcript
            cleared = {"messages": held.transcript, "tokens": size_of(held.transcript)}
            return event if same else event.but(**cleared)
        case SummaryStarted():
            base, window = event.base and _blank(event.base), tuple(map(_blank, event.window))
            setup = Setup(model=event.setup.model)
            return event.but(setup=setup, system="", tools=(), base=base, window=window)
        case SummaryMade():
            return event if held else event.but(text=LEFT_OUT)
        case FactKept() | FactRestored():
            return event if event.text in facts else event.but(text=LEFT_OUT)
    return event if event.kept or isinstance(event, Forgotten) else None


def _blank(memory: Memory) -> Memory:
    return Memory(id=memory.id, input=LEFT_OUT, output="")
