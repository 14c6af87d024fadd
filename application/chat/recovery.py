"""Finds what dead processes left: unfinished runs, and messages that wait for a run."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Container, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from tamago.application.chat.views import InboxView, UnfinishedRun, Waiting
from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import Runner
from tamago.application.engine.store import Store
from tamago.application.ports import Lock, Locks
from tamago.domain.agent.questions import awaits_approval
from tamago.domain.chat.events import MessagesDropped
from tamago.domain.engine.events import RunEnded

logger = logging.getLogger(__name__)


class Holder:
    """A chat's claim on the messages that name it. It is a lock, and dies with its process."""

    def __init__(self, store: Store, locks: Locks, inbox: InboxView) -> None:
        self._store, self._locks, self._inbox = store, locks, inbox
        self._id = store.clock.new_id()
        self._held: dict[str, Lock] = {}

    def name(self) -> str:
        """The `holder` for a message that no other process may answer while this one lives."""
        self.claim(f"chat {self._id}")
        return self._id

    def claim(self, name: str) -> bool:
        if name not in self._held and (lock := self._locks.claim(name)):
            self._held[name] = lock
        return name in self._held

    async def adopt(self, channel: str | None = None) -> list[Waiting]:
        """Takes over the messages of the chats that have ended, oldest first."""
        held = await self._waiting()
        if not [name for name, e in held if channel in (None, e.channel) and self.claim(name)]:
            return []
        # Read again under the locks, since their last holders may have answered some.
        return [each for name, each in await self._waiting() if name in self._held]

    async def adopt_job_ends(self, channel: str) -> list[Waiting]:
        """Takes over the messages about ended jobs that nobody holds yet, and gives just those."""
        ends = (name for name, e in await self._waiting() if e.channel == channel and e.message.job)
        fresh = {name for name in ends if name not in self._held and self.claim(name)}
        return [each for name, each in await self._waiting() if name in fresh] if fresh else []

    async def release(self) -> None:
        """Leaves what still waits to the next chat. The runs that took messages must be saved."""
        needed = {name for name, _ in await self._waiting()} if self._held else set()
        while self._held:
            name, lock = self._held.popitem()
            lock.release(for_good=name.startswith("chat ") and name not in needed)

    async def _waiting(self) -> list[tuple[str, Waiting]]:
        waiting = await self._store.do(self._inbox.waiting)
        return [(f"chat {each.message.holder}", each) for each in waiting if each.message.holder]


@dataclass(eq=False, repr=False)
class Recovery:
    """Finds, resumes or ends what dead processes left.

    `runs` lists the unfinished runs, apart from the ids that it is given, and blocks.
    """

    store: Store
    locks: Locks
    runner: Runner
    inbox: InboxView
    runs: Callable[[Container[str]], list[UnfinishedRun]]

    def holder(self) -> Holder:
        return Holder(self.store, self.locks, self.inbox)

    async def unfinished(self, channel: str | None = None) -> list[UnfinishedRun]:
        """The runs that have not ended, oldest first. Their owners may be alive."""
        runs = await self.store.do(lambda: self.runs(()))
        return [run for run in runs if channel in (None, run.channel)]

    async def elsewhere(self) -> list[UnfinishedRun]:
        """Gives the unfinished runs that this process is not working on. Another may be.

        A serving process asks every second, so it reads nothing of the turns that it has under way.
        """
        own = self.runner.running
        return [
            run for run in await self.store.do_inline(lambda: self.runs(own)) if run.id not in own
        ]

    async def ownerless(self, channel: str | None = None) -> list[UnfinishedRun]:
        """Gives the unfinished runs that no process is working on."""
        runs = await self.unfinished(channel)
        return [run for run in runs if not self.locks.is_held(f"run {run.id}")]

    @asynccontextmanager
    async def adopted(self, channel: str | None = None) -> AsyncIterator[list[Waiting]]:
        """The messages whose chat has ended. No other process answers them meanwhile."""
        holder = self.holder()
        try:
            yield await holder.adopt(channel)
        finally:
            await holder.release()

    async def unanswered(self, channel: str | None = None) -> list[Waiting]:
        async with self.adopted(channel) as left:
            return left

    async def drop(self, *waiting: Waiting) -> None:
        for channel, message in waiting:
            await self.store.publish(channel, MessagesDropped(keys=(message.key,)))

    async def end(self, channel: str) -> tuple[list[UnfinishedRun], list[Waiting]]:
        """Stops a channel's ownerless runs and drops its unanswered messages, and gives both."""
        # The messages go first, or a crash in between would leave them with no run to wait for.
        async with self.adopted(channel) as dropped:
            await self.drop(*dropped)
        stopped = []
        for run in await self.ownerless(channel):
            if not run.started.in_background and (running := await self.runner.resume(run.id)):
                running.run.stop()
                await running.ended
                stopped.append(run)
        return stopped, dropped

    async def holds_up(self, run: UnfinishedRun) -> bool:
        """Whether a turn awaits an approval, which later messages must not overtake."""
        if not run.parked or run.started.deliver:
            return False
        return awaits_approval(await self.store.do(lambda: self.store.log.stream(run.id)))

    async def resume_unattended(self, has_front: Callable[[str], object]) -> None:
        """Resumes what needs no person. A front resumes its own, as a `,stop` may await one."""
        for run in await self.unfinished():
            fronts_own = run.started.deliver and has_front(run.channel)
            if run.parked or run.started.functions or run.started.in_background or fronts_own:
                continue
            with skipping_failure(run):
                if running := await self.runner.resume(run.id, Audience()):
                    logger.info("Resumed run %s in %s.", run.id, run.channel)
                    running.ended.add_done_callback(log_failure)


@contextmanager
def skipping_failure(run: UnfinishedRun) -> Iterator[None]:
    """Logs a failure to resume a run, such as one too large for the memory, so the rest go on."""
    try:
        yield
    except Exception:
        logger.exception("Cannot resume run %s in %s.", run.id, run.channel)


def log_failure(ended: asyncio.Task[RunEnded]) -> None:
    if not ended.cancelled() and (error := ended.exception()):
        logger.error("A resumed run failed: %s", error, exc_info=error)
