"""Waiting for a model that is down."""

from tamago.domain.engine.events import Effect, Event

PATIENCE_HOURS = 6
"""How long a patient run waits for its model before it fails."""

SHORTEST_WAIT = 5.0
LONGEST_WAIT = 600.0


class OutageWaited(Event):
    topic = "outage.waited/1"


class WaitOutOutage(Effect[OutageWaited]):
    """One wait between two tries. The run is parked meanwhile, and a restart does not count."""

    topic = "outage.wait-began/1"
    step = "outage"
    mode = "wait"
    seconds: float
    notice: str


class OutageAnnounced(Event):
    """The user is told of the wait. A run has one, however many of its agents wait."""

    topic = "outage.announced/1"
    text: str


def next_wait(waited: float, retry_after: float | None) -> float:
    """Gives the seconds until the next try, or 0 if the time is up.

    Each wait is a quarter of the outage so far. The reply is thus never much later than it had
    to be, and the longest outage takes fewer than 60 tries.
    """
    wait = max(min(waited // 4, LONGEST_WAIT), SHORTEST_WAIT, retry_after or 0)
    return max(min(wait, PATIENCE_HOURS * 3600 - waited), 0)
