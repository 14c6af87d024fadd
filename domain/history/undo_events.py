"""The events of rewinding: what an action changed, and what an undo or a redo brings back."""

from tamago.domain.engine.events import Event
from tamago.domain.memory.facts import FactRestored
from tamago.domain.schedules.jobs import ScheduleRestored
from tamago.domain.values import Value

LISTED = 50
"""The most paths that an event or a report names. The snapshot store has all of them."""


class PathChanged(Value):
    """Each side is a file's digest, the kind of anything else, or empty if nothing was there."""

    path: str
    before: str = ""
    after: str = ""


class WorkspaceChanged(Event):
    """What the action whose result follows changed. Paths are relative to the workspace.

    `more` counts the paths that are not listed, and `problem` says why nothing could be seen.
    """

    topic = "workspace.changed/1"
    paths: tuple[PathChanged, ...] = ()
    more: int = 0
    uncovered: tuple[str, ...] = ()
    problem: str = ""


class TurnSetAside(Event):
    """What an undo dropped along with a turn, and a redo is to bring back."""

    topic = "turn.set-aside/1"
    facts: tuple[FactRestored, ...] = ()
    schedules: tuple[ScheduleRestored, ...] = ()
