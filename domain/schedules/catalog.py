"""The workflows and stored events of schedules."""

from tamago.domain.engine.events import Event, RunStarted
from tamago.domain.engine.workflows import Workflow, workflow
from tamago.domain.schedules import jobs

WORKFLOWS: tuple[Workflow[RunStarted], ...] = (workflow(jobs.JobStarted, jobs.job),)

EVENTS: tuple[type[Event], ...] = (
    jobs.ScheduleCreated,
    jobs.ScheduleMoved,
    jobs.SchedulePaused,
    jobs.MessagePassedOn,
)
