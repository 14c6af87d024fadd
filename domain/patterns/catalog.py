"""The workflow and stored events of tama's patterns."""

from tamago.domain.engine.events import Event, RunStarted
from tamago.domain.engine.workflows import Workflow, workflow
from tamago.domain.patterns import debugging, events, project, shared_memory, task

WORKFLOWS: tuple[Workflow[RunStarted], ...] = (workflow(events.TaskStarted, task.task),)
EVENTS: tuple[type[Event], ...] = (
    project.ReadProject,
    project.ProjectRead,
    events.AgentStarted,
    events.AgentFinished,
    events.StateChanged,
    events.ProjectTrusted,
    shared_memory.ShareMemory,
    shared_memory.MemoryShared,
    debugging.InspectCall,
    debugging.CallInspected,
    debugging.ReviewAgent,
    debugging.AgentReviewed,
)
