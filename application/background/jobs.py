"""Background jobs of every kind: recording them, finding them, and noticing that they end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.application.ports import Locks
from tamago.domain.background.events import (
    BackgroundJobEnded,
    BackgroundJobStarted,
    Outcome,
    start_stream,
    step_id,
)
from tamago.domain.background.waking import end_message, job_of
from tamago.domain.chat.events import MessageReceived
from tamago.domain.engine.events import Event
from tamago.domain.errors import Failed, UsageError
from tamago.domain.text import brief
from tamago.domain.tools import CallTool

MOST_RUNNING = 20
"""In one chat. A model that starts jobs in a loop must not fill the machine."""

LISTED = 30


@dataclass(frozen=True)
class BackgroundJob:
    id: str
    channel: str
    kind: str
    title: str
    started: datetime
    ended: datetime | None
    outcome: str
    """`running`, or an `Outcome`."""
    summary: str


@dataclass(frozen=True)
class JobEnding:
    """How a job ended: a `summary` of a few words for a listing, and a `report` for the model."""

    outcome: Outcome
    summary: str
    report: str


class JobKind(Protocol):
    """Runs one kind of job. Any process may ask about a job, not just the one that started it."""

    def running(self, job: str) -> bool:
        """Must be quick, since it is asked every second."""

    async def wait(self, job: str) -> JobEnding:
        """Cancelling this leaves the job running."""

    async def stop(self, job: str) -> JobEnding:
        """A job that had ended by itself says how."""

    async def read(self, job: str, offset: int | None) -> str:
        """What the job has put out so far: a page of it, or with no offset an overview."""


class JobRows(Protocol):
    def open(self) -> list[BackgroundJob]:
        """The jobs whose end is not recorded, in every channel."""

    def latest(self, channel: str | None, limit: int) -> list[BackgroundJob]:
        """The open ones first, and then those that ended last."""

    def ending_in(self, suffix: str, channel: str | None) -> list[BackgroundJob]:
        """Up to two jobs whose id ends so."""


@dataclass(eq=False, repr=False)
class BackgroundJobs:
    """Records, finds and ends jobs. A `channel` of None means every channel."""

    store: Store
    locks: Locks
    rows: JobRows
    has_front: Callable[[str], object]
    """Whether a front answers a channel's messages without a terminal being open."""
    kinds: dict[str, JobKind] = field(default_factory=dict)

    async def require_room(self, channel: str) -> None:
        """Raises Failed if the chat may not start another job."""
        if await self.count_running(channel) >= MOST_RUNNING:
            raise Failed(f"Nothing ran: this chat has {MOST_RUNNING} jobs. Stop one first.")

    async def count_running(self, channel: str, kind: str | None = None) -> int:
        jobs = [job for job in await self.store.do_inline(self.rows.open) if job.channel == channel]
        return sum(kind in (None, job.kind) and self._running(job) for job in jobs)

    async def record_start(self, run: Run, job: str, kind: str, title: str) -> str:
        """Records a job that is under way, and gives what the model is to be told.

        Calling it again, after a crash, changes nothing.
        """
        started = job_of(run.started, run.channel, job=job, kind=kind, title=title)
        await self.store.publish(run.channel, run.redactor.value(started), stream=started.stream)
        then = "A message will tell you when it ends" if started.wakes else "Wait for it with job"
        return f"Started job {job} in the background. {then}."

    async def find(self, text: str, channel: str | None) -> BackgroundJob:
        """Finds a job by its id, or by as much of the id's end as tells it from the others."""
        suffix = text.strip().strip("`").lower()
        if not suffix:
            raise UsageError("Give the job's id.")
        found = await self.store.do(lambda: self.rows.ending_in(suffix, channel))
        if len(found) != 1:
            fault = "Several jobs have an id that ends in" if found else "There is no job"
            raise UsageError(f"{fault} {brief(suffix)}. List the jobs to see their ids.")
        return found[0]

    async def listed(self, channel: str | None) -> list[BackgroundJob]:
        await self.notice_endings(channel)
        return await self.store.do(lambda: self.rows.latest(channel, LISTED))

    async def status(self, job: BackgroundJob, offset: int | None = None) -> str:
        """The job's output so far, and a last line that says whether it has ended."""
        await self.notice_endings(job.channel)
        job = await self.find(job.id, job.channel)
        return f"{await self.kinds[job.kind].read(job.id, offset)}\n[{job.summary}]"

    async def wait(self, job: BackgroundJob) -> JobEnding:
        """Waits for the job's end, which then wakes nobody: the caller has the result."""
        # While this lock is held, no other process records the end.
        lock = self.locks.claim(f"background {job.id}")
        try:
            ending = await self.kinds[job.kind].wait(job.id)
            await self._record_end(job, ending, wake=False)
            return ending
        finally:
            if lock:
                lock.release(for_good=True)

    async def stop(self, job: BackgroundJob) -> JobEnding:
        ending = await self.kinds[job.kind].stop(job.id)
        await self._record_end(job, ending, wake=ending.outcome != "stopped")
        return ending

    async def stop_those_of(self, user: str, private: str | None) -> None:
        """Stops the jobs in a user's private chat, and those that they began elsewhere."""
        for job in await self.store.do(self.rows.open):
            started = await self._start_of(job)
            if job.channel == private or (started and started.sender == user):
                await self._record_end(job, await self.kinds[job.kind].stop(job.id), wake=False)

    async def notice_endings(self, channel: str | None = None) -> None:
        """Records the end of each job that has ended. Any number of processes may do so at once."""
        for job in await self.store.do_inline(self.rows.open):
            if channel not in (None, job.channel) or self._running(job):
                continue
            if lock := self.locks.claim(f"background {job.id}"):
                try:
                    ending = await self.kinds[job.kind].wait(job.id)
                    await self._record_end(job, ending, wake=ending.outcome != "stopped")
                finally:
                    lock.release(for_good=True)

    async def dismiss(self, job: BackgroundJob, summary: str) -> None:
        """Closes a job whose end has been dealt with elsewhere, and wakes nobody."""
        await self._record_end(job, JobEnding("lost", summary, ""), wake=False)

    def described(self, jobs: Sequence[BackgroundJob]) -> list[str]:
        """A line for each job: its id, its state, how long it ran, and what it is."""
        now = self.store.clock.now()
        return [
            f"{job.id}  {job.summary}, {duration(job.ended or now, job.started)}  "
            f"{brief(job.title)}"
            for job in jobs
        ]

    def _running(self, job: BackgroundJob) -> bool:
        return self.kinds[job.kind].running(job.id)

    async def _start_of(self, job: BackgroundJob) -> BackgroundJobStarted | None:
        stream = await self.store.do(lambda: self.store.log.stream(start_stream(job.id)))
        return next((e.event for e in stream if isinstance(e.event, BackgroundJobStarted)), None)

    async def _record_end(self, job: BackgroundJob, ending: JobEnding, *, wake: bool) -> None:
        ended = BackgroundJobEnded(job=job.id, outcome=ending.outcome, summary=ending.summary)
        events: list[Event] = [ended]
        started = await self._start_of(job)
        if wake and started and started.wakes:
            message = end_message(started, ended, ending.report).but(
                received=self.store.clock.now().timestamp(),
                holder="" if self.has_front(job.channel) else job.id,
            )
            events.append(MessageReceived(message=message))
        # One commit, in a stream that can be begun only once: the chat is woken exactly once.
        await self.store.publish(job.channel, *events, stream=ended.stream)


def call_id(run: Run, address: str) -> str:
    """The id of the command or the job that a run's tool call at this address starts."""
    intents = (entry for entry in reversed(run.entries) if isinstance(entry.event, CallTool))
    return step_id(run.id, next(entry.version for entry in intents if entry.address == address))


def duration(end: datetime, start: datetime) -> str:
    seconds = max(round((end - start).total_seconds()), 0)
    if seconds < 120:
        return f"{seconds} s"
    return f"{seconds // 60} min" if seconds < 7200 else f"{seconds // 3600} h"
