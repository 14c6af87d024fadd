"""Starts, resumes and forks runs, and owns each until it ends."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tamago.application.engine.audience import Audience, Parked
from tamago.application.engine.channel_queue import Channels, ChannelTicket
from tamago.application.engine.execution import Execution, OffRecord
from tamago.application.engine.journal import Journal
from tamago.application.engine.run import Announcer, Performer, Rule, Run
from tamago.application.engine.store import Store
from tamago.application.ports import Duplicate, Lock, Locks
from tamago.domain.channels import checked_channel
from tamago.domain.engine.events import Entry, Event, RunEnded, RunForked, RunResumed, RunStarted
from tamago.domain.engine.recovery import MAX_RESUMES, UNLOADABLE, abandoned, obstacle, outline
from tamago.domain.engine.run_state import RunState
from tamago.domain.engine.workflows import VERSION, Workflows
from tamago.domain.errors import StoreError, UsageError
from tamago.domain.redaction import Redactor

MAX_INPUT = 4_000_000
"""Characters. No model's context holds more."""

NOBODY = Audience()


Aftermath = Callable[[RunState, RunEnded], Event | None]
"""Gives the event that an abandoned run still owes, such as a turn's memory record."""


Christening = Callable[[RunStarted], tuple[str, RunStarted]]


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Function(Protocol):
    """A tool that exists only in the program that starts a run. The engine needs only its name."""

    @property
    def spec(self) -> Named: ...


def check_length(text: str) -> None:
    if len(text) > MAX_INPUT:
        raise UsageError(f"The input is longer than the limit of {MAX_INPUT:,} characters.")


@dataclass(frozen=True)
class Running:
    """A run in progress. Await `ended` for its result, which is durable by then."""

    run: Run
    ended: asyncio.Task[RunEnded]


class Runner:
    def __init__(
        self,
        store: Store,
        locks: Locks,
        redactor: Redactor,
        workflows: Workflows,
        aftermath: Aftermath,
    ) -> None:
        self.performers: dict[type[Event], Performer[Any]] = {}
        self.rules: dict[type[Event], Rule] = {}
        """By effect: what stands around its performer, whichever feature supplies that."""
        self.announcers: dict[type[Event], Announcer] = {}
        self.followers: list[Callable[[Run], None]] = []
        """Each is told of a run that has ended, before the next of its channel begins."""
        self.running: dict[str, Running] = {}
        self.christen: Christening = lambda started: (store.clock.new_id(), started)
        """Gives a new run its id. A rerun gives it the recorded one, and the recorded start."""
        self._store = store
        self._locks = locks
        self._redactor = redactor
        self._workflows = workflows
        self._aftermath = aftermath
        self._channels = Channels(locks)

    def start(
        self,
        started: RunStarted,
        channel: str,
        audience: Audience = NOBODY,
        functions: Sequence[Function] = (),
    ) -> Running:
        check_length(started.input)
        started = self._redactor.value(started).but(
            version=VERSION,
            functions=tuple(tool.spec.name for tool in functions),
        )
        id_, started = self.christen(started)
        return self._begin(id_, channel, [("", started)], audience, functions)

    def fork(
        self,
        copied: Sequence[Entry],
        marker: RunForked,
        channel: str,
        audience: Audience = NOBODY,
        functions: Sequence[Function] = (),
    ) -> Running:
        """Starts a new run that takes `copied` as its past and goes on live."""
        cleaned = self._redactor.values(entry.event for entry in copied)
        events = [(entry.address, event) for entry, event in zip(copied, cleaned, strict=True)]
        id_ = self._store.clock.new_id()
        return self._begin(id_, channel, [*events, ("", marker)], audience, functions)

    async def resume(
        self, run_id: str, audience: Audience = NOBODY, functions: Sequence[Function] = ()
    ) -> Running | None:
        """Takes up an unfinished run. Gives None if it has ended or its owner is alive."""
        lock = self._locks.claim(f"run {run_id}")
        if lock is None:
            return None
        # The log counts a resume only once the run is loaded, so the lock counts the loads.
        failures, log = lock.tally(), self._store.log
        unloadable = failures >= MAX_RESUMES
        try:
            lock.note(failures + 1)
            entries = await self._store.do(
                lambda: outline(log.ends(run_id)) if unloadable else log.stream(run_id)
            )
            state = RunState.of(entries)
            lock.note(failures if unloadable else 0)
        except BaseException as error:
            if isinstance(error, StoreError | asyncio.CancelledError):
                lock.note(failures)
            lock.release()
            raise
        if state.started is None or state.ended:
            lock.release(for_good=True)
            return None
        journal = Journal(self._store, run_id, entries[0].channel, entries)
        journal.add(RunResumed(counted=not state.parked))
        return self._launch(journal, lock, audience, functions, UNLOADABLE if unloadable else None)

    def aside(self) -> "Runner":
        """Gives a runner with the same performers and rules, whose runs no chat sees or stops."""
        other = Runner(self._store, self._locks, self._redactor, self._workflows, self._aftermath)
        other.performers, other.rules = self.performers, self.rules
        other.announcers = self.announcers
        return other

    def ticket(self, channel: str) -> ChannelTicket:
        """Gives a place in a channel's queue, for work that must fall between two of its runs."""
        return ChannelTicket(self._channels, channel)

    async def close(self) -> None:
        """Lets stopped runs end, and leaves the others to be resumed."""
        # A run's task must have begun, or cancelling it would leave no record.
        await asyncio.sleep(0)
        running = list(self.running.values())
        for each in running:
            if not each.run.stopped:
                each.ended.cancel()
        await asyncio.gather(*(each.ended for each in running), return_exceptions=True)

    def _begin(
        self,
        id_: str,
        channel: str,
        events: Sequence[tuple[str, Event]],
        audience: Audience,
        functions: Sequence[Function],
    ) -> Running:
        journal = Journal(self._store, id_, checked_channel(channel))
        lock = self._locks.claim(f"run {journal.stream}")
        if lock is None:
            raise StoreError(f"Another process has taken the run id {journal.stream}.")
        for address, event in events:
            journal.add(event, address)
        return self._launch(journal, lock, audience, functions)

    def _launch(
        self,
        journal: Journal,
        lock: Lock,
        audience: Audience,
        functions: Sequence[Function],
        hindrance: str | None = None,
    ) -> Running:
        state = RunState.of(journal.entries)
        assert state.started is not None
        queues = state.started.ordered and not state.started.overtakes
        ticket = ChannelTicket(self._channels, journal.channel) if queues else None
        run = Run(
            journal,
            state.started,
            audience=audience,
            functions={tool.spec.name: tool for tool in functions},
            ticket=ticket,
            performers=self.performers,
            rules=self.rules,
            announcers=self.announcers,
            redactor=self._redactor,
        )
        run.stopped = state.stopped

        def let_go(_: object) -> None:
            del self.running[run.id]
            if ticket:
                ticket.leave()
            lock.release(for_good=journal.ended)
            for follower in self.followers if journal.ended else ():
                follower(run)

        if ticket:
            ticket.join()
        hindrance = hindrance or obstacle(state, run.functions)
        running = Running(run, asyncio.create_task(self._drive(run, state, journal, hindrance)))
        running.ended.add_done_callback(let_go)
        self.running[run.id] = running
        return running

    async def _drive(
        self, run: Run, state: RunState, journal: Journal, hindrance: str | None
    ) -> RunEnded:
        try:
            if hindrance:
                return await self._end(run, journal, self._abandon(run, hindrance))
            return await self._finish(run, state, journal)
        except Duplicate:
            raise StoreError(f"Another process has taken over run {run.id}.") from None

    async def _finish(self, run: Run, state: RunState, journal: Journal) -> RunEnded:
        try:
            ended = await self._execute(run, state, journal)
        except Parked as parked:
            await journal.flush(project=True)
            output = f"Waiting for an answer. Give it with `tamago resume {run.id}`."
            return RunEnded(status="parked", output=str(parked) or output)
        except asyncio.CancelledError:
            await journal.flush()
            raise
        return await self._end(run, journal, ended)

    async def _end(self, run: Run, journal: Journal, ended: RunEnded) -> RunEnded:
        run.record(ended)
        await journal.flush(project=True)
        return self._redactor.value(ended)

    async def _execute(self, run: Run, state: RunState, journal: Journal) -> RunEnded:
        if len(journal.entries) > 1:
            # A resume that kills the process must count, however early it does so.
            await journal.flush()
        await run.take_channel()
        execution = Execution(state, run, self._workflows)
        try:
            ended = await execution.run(run.started)
        except OffRecord as error:
            return self._abandon(run, f"this release cannot match its step {error.address}")
        if execution.crash:
            run.log_crash("its workflow", execution.crash)
        return ended

    def _abandon(self, run: Run, reason: str) -> RunEnded:
        state = RunState.of(run.entries)
        ended = abandoned(state, reason)
        if owed := self._aftermath(state, ended):
            run.record(owed)
        return ended
