"""The `delegate` tool, with which the model hands a task to a background run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from tamago.application.background.jobs import BackgroundJobs, call_id
from tamago.application.background.tasks import KIND
from tamago.application.engine.run import Origin, Run
from tamago.application.ports import EventLog
from tamago.application.tools.tool import Parameters, parsed_arguments, tool_spec
from tamago.domain.background.delegation import DelegatedTaskStarted
from tamago.domain.background.events import BackgroundJobStarted, start_stream, step_id
from tamago.domain.background.waking import job_of
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.engine.events import Entry
from tamago.domain.engine.workflows import VERSION
from tamago.domain.errors import Failed, Stopped
from tamago.domain.messages import ToolSpec
from tamago.domain.text import brief
from tamago.domain.tools import CallTool, ToolReturned

NAME = "delegate"

MOST_TASKS = 4
"""Under way in one chat. Each spends money, and may ask the user questions."""


class Handover(Parameters):
    task: str


def offered(origin: Origin) -> bool:
    """A schedule's job and a delegated task do not get the tool, or they could multiply."""
    return not (origin.started.guest or origin.started.started_by)


def delegated_by(log: EventLog, entries: Sequence[Entry]) -> list[str]:
    """The ids of the runs that a run has handed tasks to."""
    calls = (e for e in entries if isinstance(e.event, CallTool) and e.event.name == NAME)
    jobs = (e.event for c in calls for e in log.stream(start_stream(step_id(c.stream, c.version))))
    return [job.run for job in jobs if isinstance(job, BackgroundJobStarted)]


def _earlier_twins(entries: Sequence[Entry], arguments: str) -> Iterator[str]:
    """Yields the jobs of a run's calls with these arguments, since it last looked at its jobs."""
    for entry in reversed(entries):
        if isinstance(call := entry.event, CallTool):
            if call.name == "job":
                return
            if (call.name, call.arguments) == (NAME, arguments):
                yield step_id(entry.stream, entry.version)


@dataclass(eq=False, repr=False)
class DelegateTool:
    """Records a task. A process that stays up for the chat then takes its run up."""

    jobs: BackgroundJobs

    @cached_property
    def spec(self) -> ToolSpec:
        description = "Do a long task in the background. It has your tools but sees only the task."
        return tool_spec(NAME, description, Handover)

    def risk(self, arguments: str, run: Run) -> None:
        """Needs no yes, since each of the task's own calls is judged as this run's would be."""

    async def call(self, arguments: str, run: Run) -> ToolReturned:
        raise Failed("A task is handed over only as a step of a run.")

    async def begin(self, arguments: str, run: Run, address: str) -> ToolReturned:
        job, store = call_id(run, address), self.jobs.store
        if not await store.do(partial(store.log.stream, start_stream(job))):
            if run.stopped:
                raise Stopped
            for twin in _earlier_twins(run.entries, arguments):
                if await store.do(partial(store.log.stream, start_stream(twin))):
                    return ToolReturned(text=f"Nothing was started: job {twin} has this task.")
            await self._record(parsed_arguments(NAME, Handover, arguments).task.strip(), job, run)
        text = f"Started job {job} in the background. A message will bring you its result."
        return ToolReturned(text=text)

    async def collect(self, arguments: str, run: Run, address: str) -> ToolReturned:
        """The log shows whether the task was recorded, so a crash leaves no outcome unknown."""
        try:
            return await self.begin(arguments, run, address)
        except Failed as error:
            return ToolReturned(text=str(error), ok=False)

    async def _record(self, task: str, job: str, run: Run) -> None:
        store, starter = self.jobs.store, run.started
        task_run = store.clock.new_id()
        listed = job_of(starter, run.channel, job=job, kind=KIND, title=brief(task, 300))
        await self._check(task, run, wakes=listed.wakes)
        started = DelegatedTaskStarted(
            input=task,
            workspace=starter.workspace,
            approval=starter.approval,
            guest=starter.guest,
            deliver=True,
            patient=True,
            version=VERSION,
            source=run.id,
            job=job,
            sender=listed.sender,
        )
        firsts = {listed.stream: listed.but(run=task_run), task_run: started}
        entries = [
            Entry(stream, 1, run.channel, store.clock.now(), "", run.redactor.value(event))
            for stream, event in firsts.items()
        ]
        # One commit, with a stream that can be begun only once: the task starts exactly once.
        await store.do(partial(store.log.append, entries))

    async def _check(self, task: str, run: Run, *, wakes: bool) -> None:
        if not task:
            raise Failed("Nothing was started: give the task, with all that it needs to know.")
        if not wakes or not offered(run.origin):
            raise Failed("Nothing was started: only a chat can delegate. Do the task yourself.")
        inputs = run.started.inputs if isinstance(run.started, MessageTurnStarted) else ()
        if inputs and all(message.job for message in inputs):
            # Otherwise each task's end could start the next, for ever, with nobody asking.
            raise Failed("Nothing was started: a job's end cannot start a task. Do it yourself.")
        await self.jobs.require_room(run.channel)
        if await self.jobs.count_running(run.channel, KIND) >= MOST_TASKS:
            raise Failed(f"Nothing was started: this chat has {MOST_TASKS} tasks under way.")
