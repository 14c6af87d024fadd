"""Every workflow and every stored event, gathered from each area's own catalog."""

from collections.abc import Callable, Mapping

from tamago.domain.agent import catalog as agent
from tamago.domain.background import delegation
from tamago.domain.background import events as background
from tamago.domain.chat import catalog as chat
from tamago.domain.chat.old_topics import OLD_TOPICS
from tamago.domain.engine import events
from tamago.domain.guards.events import OutsideWrote
from tamago.domain.history import holds, undo_events
from tamago.domain.history.evaluations import TurnEvaluated
from tamago.domain.learning import LibraryChanged
from tamago.domain.memory import catalog as memory
from tamago.domain.patterns import catalog as patterns
from tamago.domain.schedules import catalog as schedules

WORKFLOWS = {
    row.started: row
    for row in (
        *agent.WORKFLOWS,
        *chat.WORKFLOWS,
        *delegation.WORKFLOWS,
        *schedules.WORKFLOWS,
        *patterns.WORKFLOWS,
    )
}

EVENTS: tuple[type[events.Event], ...] = (
    *WORKFLOWS,
    events.RunResumed,
    events.RunForked,
    events.RunEnded,
    events.StepInterrupted,
    events.Forgotten,
    events.RunForgotten,
    events.Lost,
    events.RunLost,
    *agent.EVENTS,
    *background.EVENTS,
    *chat.EVENTS,
    *holds.EVENTS,
    *memory.EVENTS,
    *schedules.EVENTS,
    *patterns.EVENTS,
    *undo_events.EVENTS,
    LibraryChanged,
    OutsideWrote,
    TurnEvaluated,
)

Upcaster = Callable[[dict[str, object]], dict[str, object]]

UPCASTERS: Mapping[str, Upcaster] = {old: new[1] for old, new in OLD_TOPICS.items()}
"""By old topic: turns the fields of `name/N` into those of `name/N+1`."""

RENAMED: Mapping[str, str] = {old: new[0] for old, new in OLD_TOPICS.items()}
"""By old topic: the topic that its upcaster leads to, where that is not `name/N+1`."""
