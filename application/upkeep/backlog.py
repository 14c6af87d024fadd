"""The work that a database has yet to do, and the hold that keeps it from being taken up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from tamago.application.background.jobs import BackgroundJobs
from tamago.application.chat.views import Delivery, UnfinishedRun, Waiting
from tamago.application.engine.journal import Journal
from tamago.application.engine.store import Store
from tamago.application.schedules.timetable import Timetable
from tamago.application.upkeep.checks import LISTED, Finding
from tamago.domain.background.events import end_stream
from tamago.domain.chat.abandoned import memory_of
from tamago.domain.chat.events import MessagesDropped, SendAbandoned
from tamago.domain.engine.events import RunEnded
from tamago.domain.engine.recovery import abandoned
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import UsageError
from tamago.domain.history.holds import CHANNEL, HoldLifted, WorkHeld
from tamago.domain.schedules.jobs import moved
from tamago.domain.text import brief

HOW_TO_SETTLE = (
    "`tamago held release ID` lets it go on, and `tamago held drop ID` ends it. "
    "Both take `--all`, and `tamago held` lists it."
)


@dataclass(frozen=True)
class Work:
    """Something that would happen unasked. A job has the id of the message that its end sends."""

    kind: Literal["run", "reply", "message", "job", "schedule"]
    id: str
    channel: str
    title: str

    @property
    def line(self) -> str:
        return f"{self.kind:8}  {self.id}  {self.channel}  {self.title}"


@dataclass(eq=False, repr=False)
class Backlog:
    """Lists, holds and ends waiting work. Its four queries block, and give held work too."""

    store: Store
    jobs: BackgroundJobs
    timetable: Timetable
    runs: Callable[[], list[UnfinishedRun]]
    messages: Callable[[], list[Waiting]]
    unsent: Callable[[], list[Delivery]]
    held_ids: Callable[[], set[str]]

    async def pending(self) -> list[Work]:
        """Gives all the work that is waiting, held or not. A schedule counts once it is due."""
        return await self.store.do(self._pending)

    async def held(self) -> list[Work]:
        if ids := await self.store.do(self.held_ids):
            return [work for work in await self.pending() if work.id in ids]
        return []

    async def notice(self) -> str:
        """Says what is held and how to settle it. It is empty if nothing is."""
        held = await self.held()
        listed = "".join(f"\n{work.line}" for work in held[:LISTED])
        return f"A restore holds work ({len(held)}). {HOW_TO_SETTLE}{listed}" if held else ""

    async def check(self) -> list[Finding]:
        return [Finding("Held work", "warning", text)] if (text := await self.notice()) else []

    async def hold(self, works: Sequence[Work]) -> None:
        if works:
            await self.store.publish(CHANNEL, WorkHeld(ids=tuple(work.id for work in works)))

    async def find(self, name: str) -> Work:
        """Finds held work by its id, or by as much of the id's start as tells it from the rest."""
        held, start = await self.held(), name.strip()
        found = [work for work in held if work.id == start]
        found = found or [work for work in held if start and work.id.startswith(start.lower())]
        if len(found) != 1:
            count = "Several things that are held have" if found else "Nothing that is held has"
            raise UsageError(f"{count} an id like “{brief(name)}”. `tamago held` lists them.")
        return found[0]

    async def release(self, work: Work) -> None:
        await self.store.publish(CHANNEL, HoldLifted(ids=(work.id,)))

    async def drop(self, work: Work) -> None:
        """Ends held work. The hold goes last, so that a crash in between releases nothing."""
        await self.end(work, "its owner dropped it after a restore")
        await self.release(work)

    async def end(self, work: Work, reason: str) -> None:
        """Sees to it that the work is never done. Only a run tells its chat the `reason`."""
        publish = partial(self.store.publish, work.channel)
        if work.kind in ("run", "reply"):
            for item in await self.store.do(self.unsent):
                if item.run == work.id:
                    await publish(SendAbandoned(item=item.key, reason=reason))
            await self._abandon(work, reason)
        elif work.kind == "schedule":
            await publish(moved(work.id, None))
        else:
            for job in await self.store.do(self.jobs.rows.open):
                if end_stream(job.id) == work.id:
                    await self.jobs.dismiss(job, "dropped after a restore")
            # For a job too, since it may just have ended.
            await publish(MessagesDropped(keys=(work.id,)))

    async def _abandon(self, run: Work, reason: str) -> None:
        entries = await self.store.do(lambda: self.store.log.stream(run.id))
        state, journal = RunState.of(entries), Journal(self.store, run.id, run.channel, entries)
        if state.started and state.ended is None:
            ended = abandoned(state, reason)
            for event in filter(None, [memory_of(state, ended), ended]):
                journal.add(event)
            await journal.flush(project=True)

    def _pending(self) -> list[Work]:
        schedules = self.timetable.schedules.listed(None)
        now = self.store.clock.now()
        return [
            *(Work("run", run.id, run.channel, run.title) for run in self.runs()),
            *(
                Work("reply", item.run, item.channel, brief(item.content.output))
                for item in self.unsent()
                if isinstance(item.content, RunEnded)
            ),
            *(Work("message", m.key, channel, m.title) for channel, m in self.messages()),
            *(
                Work("job", end_stream(job.id), job.channel, brief(job.title))
                for job in self.jobs.rows.open()
            ),
            *(
                Work("schedule", each.made.id, each.channel, brief(each.made.text))
                for each in schedules
                if each.due and each.due <= now
            ),
        ]
