"""What is said of a run whose stored events are damaged."""

from collections.abc import Sequence
from typing import TypeVar

from tamago.domain.engine.events import Damaged, Entry, Event, Lost, RunLost
from tamago.domain.errors import TamagoError

Entries = TypeVar("Entries", bound=Sequence[Entry])


def damage_in(entries: Sequence[Entry]) -> str | None:
    """Names the run's first damaged event in a sentence, or gives None for a sound run."""
    for entry in entries:
        if isinstance(entry.event, Damaged):
            return (
                f"Run {entry.stream} is damaged at its event {entry.version}. "
                "`tamago repair` mends what it can and cuts out the rest."
            )
    return None


def require_sound(entries: Entries) -> Entries:
    if damage := damage_in(entries):
        raise TamagoError(damage)
    return entries


def tombstone_of(event: Event) -> Lost:
    """What is stored in the place of a damaged event when it is cut out."""
    return (RunLost if isinstance(event, RunLost) else Lost)(**vars(event))
