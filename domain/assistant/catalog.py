"""This area's rows of the catalog."""

from tamago.domain import memory
from tamago.domain.assistant import facts, schedules
from tamago.domain.events import Event, RunStarted
from tamago.domain.workflows import Workflow, workflow

WORKFLOWS: tuple[Workflow[RunStarted], ...] = (workflow(schedules.JobStarted, schedules.job),)
EVENTS: tuple[type[Event], ...] = (
    memory.RecordImported,
    memory.TurnUndone,
    memory.MemoriesQuoted,
    facts.FactKept,
    facts.FactDropped,
    schedules.ScheduleCreated,
    schedules.ScheduleMoved,
    schedules.SchedulePaused,
    schedules.JobShown,
)
