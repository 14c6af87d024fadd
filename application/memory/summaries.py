"""Keeps each conversation's summary up to date after its turns, and shows it: `,summary`."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from tamago.application.engine.channel_queue import ChannelTicket
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Runner, Running
from tamago.application.memory.access import MemoryAccess
from tamago.application.ports import Locks
from tamago.domain.chat.summarizing import (
    EndedTurn,
    SummaryStarted,
    from_cached_prefix,
    from_words,
)
from tamago.domain.engine.events import RunEnded
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.memory.summaries import Thread

GRACE = 2.0
"""The seconds that a closing process waits for a summary."""

PATIENCE = 60.0
"""The same, if the last try was cut short too. A chat of one-shot commands would never get one."""

MOST_SKIPPED = 15
"""The most turns that pass without a new try, while summaries keep failing."""

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Summaries:
    """Makes summaries with a `runner` of its own, so that no chat waits for one or stops one.

    `last_try` gives the id and status of a channel's latest summary run. `is_delicate` tells
    whether what a turn was shown besides words must stay out of a summary.
    """

    access: MemoryAccess
    runner: Runner
    locks: Locks
    ticket: Callable[[str], ChannelTicket]
    last_try: Callable[[str], tuple[str, str]]
    is_delicate: Callable[[Run], Awaitable[bool]]
    _work: dict[str, asyncio.Task[None]] = field(default_factory=dict)
    _overdue: set[str] = field(default_factory=set)
    _failures: Counter[str] = field(default_factory=Counter)
    _to_skip: Counter[str] = field(default_factory=Counter)

    def after(self, run: Run) -> None:
        """Is told of each run that has ended, and begins a summary if one may be due."""
        channel, turn = run.channel, EndedTurn.of(run.started, run.entries, run.id)
        if turn is None or channel in self._work or run.is_fork:
            return
        crowded_out = turn.crowded_out()
        if not (turn.recalled.summary_due or crowded_out):
            return
        if self._to_skip[channel]:
            self._to_skip[channel] -= 1
            return
        # At once, so that the summary reads the conversation as this turn has left it.
        ticket = self.ticket(channel)
        ticket.join()

        def done(task: asyncio.Task[None]) -> None:
            ticket.leave()
            self._overdue.discard(channel)
            del self._work[channel]
            if not task.cancelled() and (error := task.exception()):
                trace = None if isinstance(error, TamagoError) else error
                logger.error("Cannot summarize %s: %s", channel, error, exc_info=trace)

        self._work[channel] = asyncio.create_task(self._catch_up(run, turn, crowded_out, ticket))
        self._work[channel].add_done_callback(done)

    async def finished(self, timeout: float | None = None) -> None:
        """Waits for the summaries that are under way."""
        if self._work:
            await asyncio.wait(self._work.values(), timeout=timeout)

    async def close(self) -> None:
        """Gives the summaries under way a moment, and stops the rest. A later turn makes them."""
        await self.finished(GRACE)
        await self.finished(PATIENCE if self._overdue else 0)
        for task in self._work.values():
            task.cancel()
        for each in self.runner.running.values():
            each.run.stop()
        await self.finished()
        await self.runner.close()

    async def command(self, argument: str, run: Run) -> str:
        """Carries out `,summary`."""
        if argument.strip():
            raise UsageError("`,summary` takes no argument. `,new` clears the summary.")
        if not (summary := (await self._thread(run)).latest):
            return "This conversation has no summary yet. It gets one when it outgrows the window."
        run.record(MemoriesQuoted(ids=(summary.id,)))
        return summary.text

    async def _catch_up(
        self, run: Run, turn: EndedTurn, crowded_out: set[str], ticket: ChannelTicket
    ) -> None:
        with ExitStack() as held:
            if not (ticket.take() and (lock := self.locks.claim(f"summary {run.channel}"))):
                return
            held.callback(lock.release)
            fresh = True
            # The channel is held until the sources are on record, where `forget` can see them.
            while turn.is_due(thread := await self._thread(run), crowded_out):
                await self._close_last_try(run.channel)
                running = self.runner.start(await self._plan(run, turn, thread, fresh), run.channel)
                fresh = False
                await running.run.save()
                ticket.leave()
                if not await self._succeeds(running):
                    return
                ticket.join()
                if not ticket.take():
                    return

    async def _thread(self, run: Run) -> Thread:
        return await self.access.read(run, lambda m: m.thread(run.channel, run.started.guest))

    async def _plan(self, run: Run, turn: EndedTurn, thread: Thread, fresh: bool) -> SummaryStarted:
        """Plans a summary. While the turn is `fresh`, that reads the turn's cached prefix."""
        cached = from_cached_prefix(turn, thread) if fresh else None
        if cached and not await self.is_delicate(run):
            return cached
        turns = await self.access.read(run, lambda m: m.turns(run.channel, thread.backlog[:-1]))
        return from_words(turn, thread.latest, turns)

    async def _close_last_try(self, channel: str) -> None:
        """Ends a summary run whose process has died. Its plan may be out of date by now."""
        id_, status = await self.access.store.do(lambda: self.last_try(channel))
        if status in ("running", "stopped"):
            self._overdue.add(channel)
        if status == "running" and (left := await self.runner.resume(id_)):
            left.run.stop()
            await asyncio.shield(left.ended)

    async def _succeeds(self, running: Running) -> bool:
        channel = running.run.channel
        ended: RunEnded = await asyncio.shield(running.ended)
        if ended.succeeded:
            del self._failures[channel]
            return True
        self._to_skip[channel] = min(2 ** self._failures[channel] - 1, MOST_SKIPPED)
        self._failures[channel] += 1
        logger.info("The summary of %s will be made later: %s", channel, ended.output)
        return False
