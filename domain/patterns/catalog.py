"""This area's rows of the catalog."""

from tamago.domain.events import Event, RunStarted
from tamago.domain.patterns import events, project
from tamago.domain.workflows import Workflow

WORKFLOWS: tuple[Workflow[RunStarted], ...] = ()
EVENTS: tuple[type[Event], ...] = (
    project.ProjectRead,
    events.AgentStarted,
    events.AgentFinished,
    events.StateChanged,
    events.ProjectTrusted,
)
