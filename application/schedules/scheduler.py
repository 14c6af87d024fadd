"""Fires each schedule once at each due time, whichever processes are running."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import Runner
from tamago.application.engine.store import Store
from tamago.application.ports import Locks
from tamago.application.schedules.timetable import Schedule, Timetable
from tamago.domain.agent.setup import Setup
from tamago.domain.errors import StoreError
from tamago.domain.schedules.jobs import ScheduledJobStarted, moved
from tamago.domain.schedules.timing import MOST_COUNTED

LATE = timedelta(minutes=1)

REVIEW = timedelta(minutes=10)
"""How often the due times are checked against the clock. A jump of the clock does it at once."""

POLL_SECONDS = 1
"""Polling notices other processes' schedules, a changed clock and a host that was asleep."""

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Scheduler:
    """Starts the jobs that are due. `wording` holds the prompts of domain/prompts/assistant.md."""

    store: Store
    locks: Locks
    runner: Runner
    timetable: Timetable
    audience: Callable[[str], Audience]
    wording: Setup
    fires_in: Callable[[str], bool] = lambda channel: True
    """Whether this process runs the jobs of a channel."""
    _jobs: dict[str, asyncio.Task[None]] = field(default_factory=dict)
    _reviewed: datetime | None = None
    _rewound: dict[str, datetime] = field(default_factory=dict)
    """The former due time of each schedule that was moved back and has not fired since."""

    async def run(self, channel: str | None = None) -> None:
        """Fires the schedules of one channel, or of all, until it is cancelled."""
        try:
            while True:
                try:
                    await self.tick(channel)
                except StoreError as error:
                    logger.error("Could not check the schedules: %s", error)
                await asyncio.sleep(POLL_SECONDS)
        finally:
            await self.close()

    async def tick(self, channel: str | None = None) -> list[asyncio.Task[None]]:
        """Starts what is due in one channel or in all, and gives the jobs under way."""
        now = self.store.clock.now()
        if not (self._reviewed and self._reviewed <= now < self._reviewed + REVIEW):
            await self._review(now, channel)
        self._jobs = {id_: job for id_, job in self._jobs.items() if not job.done()}
        for schedule in await self.store.do_inline(
            lambda: self.timetable.schedules.due(now, channel)
        ):
            ours = self.fires_in(schedule.made.to or schedule.channel)
            if ours and (id_ := schedule.made.id) not in self._jobs:
                self._jobs[id_] = asyncio.create_task(self._fire_alone(id_))
        return list(self._jobs.values())

    async def close(self) -> None:
        for job in self._jobs.values():
            job.cancel()
        await asyncio.gather(*self._jobs.values(), return_exceptions=True)

    async def _review(self, now: datetime, channel: str | None) -> None:
        """Moves back the recurring schedules that last fired while the clock was far ahead."""
        for schedule in await self.timetable.listed(channel):
            made, timing = schedule.made, self.timetable.timing(schedule.made)
            if schedule.due is None:
                continue
            former = self._rewound.get(made.id)
            if timing.overshot(made.first_due, schedule.due, now):
                logger.warning("The clock has gone back. Schedule %s follows it.", made.id)
                await self._move(schedule, timing.next(made.first_due, now))
                self._rewound.setdefault(made.id, schedule.due)
            elif (
                former
                and schedule.due < former
                and not timing.overshot(made.first_due, former, now)
            ):
                # The clock was behind and is right again, so no job was missed meanwhile.
                await self._move(schedule, self._rewound.pop(made.id))
        self._reviewed = now

    async def _move(self, schedule: Schedule, due: datetime | None) -> None:
        await self.store.publish(schedule.channel, moved(schedule.made.id, due))

    async def _fire_alone(self, id_: str) -> None:
        """Holds the schedule's lock to the job's end, so that a slow job never overlaps itself."""
        try:
            if lock := self.locks.claim(f"schedule {id_}"):
                last = False
                try:
                    # Read again under the lock, since another process may have just fired it.
                    schedule = await self.store.do_inline(lambda: self.timetable.schedules.get(id_))
                    if schedule and schedule.due and schedule.due <= self.store.clock.now():
                        last = await self._fire(schedule, schedule.due) is None
                finally:
                    lock.release(for_good=last)
        except StoreError as error:
            logger.error("Schedule %s could not run: %s", id_, error)

    async def _fire(self, schedule: Schedule, due: datetime) -> datetime | None:
        """Runs one job to its end, and gives the schedule's next due time if it has one."""
        made, (started, following) = schedule.made, self.job_of(schedule, due)
        self._rewound.pop(made.id, None)
        channel = made.to or schedule.channel
        running = self.runner.start(started, channel, self.audience(channel))
        # Saved in one commit with the start: after a crash the job is either still due or resumed.
        running.run.record(moved(made.id, following))
        await running.ended
        return following

    def job_of(
        self, schedule: Schedule, due: datetime
    ) -> tuple[ScheduledJobStarted, datetime | None]:
        """Gives the start of the job that fires now, and the due time that follows it."""
        made, now, say = schedule.made, self.store.clock.now(), self.wording.say
        timing = self.timetable.timing(made)
        following = timing.next(made.first_due, now)
        missed = timing.missed(made.first_due, due, now)
        count = f"{missed} or more" if missed == MOST_COUNTED else missed
        late = say("late-and-missed" if missed else "late", due=timing.local(due), missed=count)
        started = ScheduledJobStarted(
            input=say(made.job, text=made.text),
            workspace=made.workspace,
            approval=made.approval,
            guest=made.guest,
            deliver=True,
            patient=True,
            overtakes=made.job == "remind",
            schedule=made.id,
            source=schedule.source,
            job=made.job,
            note=say(f"{made.job}-note", id=made.id),
            late=late if now - due >= LATE else "",
            pause=say("pause", id=made.id) if following else "",
        )
        return started, following
