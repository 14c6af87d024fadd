"""How two events differ, and two runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff

from tamago.domain.engine.events import Entry, Event
from tamago.domain.engine.run_state import RunState
from tamago.domain.history.describing import event_text
from tamago.domain.history.steps import steps_of

CONTEXT = 2


def diff(before: Event | None, after: Event | None) -> list[str]:
    """Lines that start with `-`, `+`, a space or `@@`. None is a step that one side lacks."""
    if before == after:
        return []
    old, new = (event_text(event) if event else "" for event in (before, after))
    if old == new:
        # They differ only in what the text leaves out, such as where a message's note begins.
        old, new = (repr(event).replace(", ", ",\n") for event in (before, after))
    sides = (text.split("\n") if text else [] for text in (old, new))
    return list(unified_diff(next(sides), next(sides), n=CONTEXT, lineterm=""))[2:]


@dataclass(frozen=True)
class Pair:
    """What two runs have at one address. A side without the step has no events."""

    address: str
    left: Sequence[Event]
    right: Sequence[Event]


def align(left: Sequence[Entry], right: Sequence[Entry]) -> Iterator[Pair]:
    """Pairs two runs by address: the start, every step of either in order, and the end."""
    ours, theirs = _by_address(left), _by_address(right)
    a, b = list(ours), list(theirs)
    merged: list[str] = []
    for _, i, j, k, m in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        merged += a[i:j] + b[k:m]
    for address in dict.fromkeys(merged):
        yield Pair(address, ours.get(address, ()), theirs.get(address, ()))


def _by_address(entries: Sequence[Entry]) -> dict[str, list[Event]]:
    ended = RunState.of(entries).ended
    steps = {step.address: step.events for step in steps_of(entries)}
    return {"start": [entries[0].event], **steps, **({"end": [ended]} if ended else {})}
