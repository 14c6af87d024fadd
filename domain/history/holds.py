"""Work that a restore has set aside, because nothing shows whether it was already done."""

from tamago.domain.engine.events import Event

CHANNEL = "upkeep"


class WorkHeld(Event):
    """Nothing takes up the runs, replies, messages and schedules with these ids."""

    topic = "work.held/1"
    kept = True
    ids: tuple[str, ...]


class HoldLifted(Event):
    """The owner has released or dropped this work."""

    topic = "hold.lifted/1"
    kept = True
    ids: tuple[str, ...]
