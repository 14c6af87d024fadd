"""This area's rows of the catalog."""

from tamago.domain.events import Event, RunStarted
from tamago.domain.patterns import debugging, events, project, shared_memory, task
from tamago.domain.workflows import Workflow, workflow

WORKFLOWS: tuple[Workflow[RunStarted], ...] = (workflow(events.TaskStarted, task.task),)
EVENTS: tuple[type[Event], ...] = (
    project.ProjectRead,
    events.AgentStarted,
    events.AgentFinished,
    events.StateChanged,
    events.ProjectTrusted,
    shared_memory.MemoryShared,
    debugging.InspectCall,
    debugging.CallInspected,
    debugging.ReviewAgent,
    debugging.AgentReviewed,
)
