"""A live run: performs each effect between its recorded intent and its recorded result."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from tamago.application.engine.audience import Audience
from tamago.application.engine.channel_queue import ChannelTicket
from tamago.application.engine.crashes import place_of_crash
from tamago.application.engine.execution import Halt, OffRecord
from tamago.application.engine.journal import Journal
from tamago.application.ports import Duplicate
from tamago.domain.engine.collecting import CollectResult
from tamago.domain.engine.events import (
    Effect,
    Entry,
    Event,
    Note,
    RunForked,
    RunStarted,
    StepInterrupted,
)
from tamago.domain.engine.run_state import Step
from tamago.domain.errors import NeverBegan, OutcomeUnknown, Stopped, StoreError, TamagoError
from tamago.domain.redaction import Redactor

T = TypeVar("T")
E = TypeVar("E", bound=Effect[Event])

Performer = Callable[[E, "Run", str], Awaitable[Event]]
"""Does an effect for a run at an address. An exception becomes the step's failure."""

Rule = Callable[[Performer[Any], Any, "Run", str], Awaitable[Event]]
"""Takes a performer and its arguments, and decides whether to call it, as the budget does."""

Announcer = Callable[[Any, "Run", str], None]
"""Is told of an effect just before its intent is saved, to leave proof that it has not begun."""

STEPS_AT_ONCE = 16
"""The most model calls and tools that one run has under way."""

STOPPED = StepInterrupted(cause="stopped")
UNKNOWN = StepInterrupted(cause="unknown")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    """Where a run belongs and how it began."""

    channel: str
    started: RunStarted


class Run:
    """The world of a live run, and what its performers may know of it and add to it."""

    def __init__(
        self,
        journal: Journal,
        started: RunStarted,
        *,
        audience: Audience,
        functions: Mapping[str, Any],
        ticket: ChannelTicket | None,
        performers: Mapping[type[Event], Performer[Any]],
        rules: Mapping[type[Event], Rule],
        announcers: Mapping[type[Event], Announcer],
        redactor: Redactor,
    ) -> None:
        self.id = journal.stream
        self.channel = journal.channel
        self.started = started
        self.origin = Origin(journal.channel, started)
        self.audience = audience
        self.functions = functions
        self.redactor = redactor
        self.stopped = False
        self._journal = journal
        self._ticket = ticket
        self._performers = performers
        self._rules = rules
        self._announcers = announcers
        self._slots = asyncio.Semaphore(STEPS_AT_ONCE)
        self._under_way: set[asyncio.Future[Any]] = set()
        self._questions = 0

    @property
    def entries(self) -> list[Entry]:
        """The run's stream so far."""
        return self._journal.entries

    @property
    def parked(self) -> bool:
        return self._questions > 0

    @property
    def is_fork(self) -> bool:
        return any(isinstance(entry.event, RunForked) for entry in self.entries)

    def record(self, event: Event) -> None:
        """Adds a fact outside any step. From a performer, it is saved along with the result."""
        self._add("", self.redactor.value(event))

    def log_crash(self, part: str, error: Exception) -> None:
        """Logs a bug with its traceback, which is redacted here since not every handler does so."""
        trace = self.redactor.text("".join(traceback.format_exception(error)).rstrip())
        logger.error("Run %s met a bug in %s.\n%s", self.id, part, trace)

    def stop(self) -> None:
        """Interrupts what is under way. The workflow sees Stopped, now and at every slow step."""
        # Only once: a second cancellation would cut short the ending of a command.
        if not self.stopped:
            self.stopped = True
            for task in self._under_way:
                task.cancel()

    async def take_channel(self) -> None:
        if self._ticket and not self._ticket.take():
            await self._journal.flush()
            await self._unless_stopped(self._ticket.wait)

    def check(self, address: str, step: Step, asked: Event) -> None:
        # A request may be worded anew, but an action's result belongs to that action alone.
        acts = isinstance(asked, Effect) and asked.mode == "act"
        if acts and step.intent is not None and step.intent != asked:
            raise OffRecord(address)

    async def perform(self, address: str, effect: Effect[Event], begun: Event | None) -> Event:
        result: Event
        if effect.mode == "read":
            if not effect.plain:
                self._add(address, effect)
            result = await self._attempt(address, effect)
        elif begun and not effect.repeatable:
            result = await self._collect(address, effect)
            result = effect.outcome_unknown() if result == UNKNOWN else result
        elif effect.mode == "wait":
            result = await self._park(address, effect, begun)
        else:
            async with self._slots:
                result = await self._intend(address, effect)
        result = self.redactor.value(result)
        self._add(address, result)
        return result

    def note(self, address: str, note: Note) -> None:
        self._add(address, note)

    async def save(self) -> None:
        """Makes everything recorded so far durable."""
        await self._journal.flush()

    async def _intend(self, address: str, effect: Effect[Event], *, known: bool = False) -> Event:
        if not self.stopped and not known:
            self._add(address, effect)
            if announce := self._announcers.get(type(effect)):
                announce(effect, self, address)
        attempt = partial(self._attempt, address, effect)
        if effect.mode == "act" and effect.repeatable:
            return await self._unless_stopped(partial(self._peek, attempt)) or STOPPED
        await self._journal.flush(project=effect.mode == "wait")
        return await self._unless_stopped(attempt) or STOPPED

    async def _collect(self, address: str, effect: Effect[Event]) -> Event:
        """Asks what came of an action that an earlier owner of the run intended.

        One that is proven never to have begun is done now.
        """
        if CollectResult not in self._performers:
            return UNKNOWN
        attempt = partial(self._attempt, address, CollectResult(action=effect))
        try:
            # A stopped run asks too, since the action may still be under way and must be ended.
            return await self._unless_stopped(attempt) or await attempt()
        except NeverBegan:
            pass
        async with self._slots:
            return await self._intend(address, effect, known=True)

    async def _peek(self, attempt: Callable[[], Awaitable[Event]]) -> Event:
        """Runs a tool that only reads.

        If it answers at once, it shares its commit with the next intent.
        """
        task = asyncio.ensure_future(attempt())
        try:
            await asyncio.sleep(0)
            if not task.done():
                await self._journal.flush()
            return await task
        finally:
            task.cancel()

    async def _park(self, address: str, effect: Effect[Event], begun: Event | None) -> Event:
        self._questions += 1
        if self._ticket:
            self._ticket.leave()
        try:
            result = await self._intend(address, effect, known=begun == effect)
        finally:
            self._questions -= 1
        if self._ticket and not self.parked:
            self._ticket.join()
            await self.take_channel()
        return result

    async def _attempt(self, address: str, effect: Effect[Event]) -> Event:
        try:
            performer = self._performers[type(effect)]
            if rule := self._rules.get(type(effect)):
                performer = partial(rule, performer)
            return await performer(effect, self, address)
        except (Halt, StoreError, Duplicate, NeverBegan):
            raise
        except OutcomeUnknown:
            return UNKNOWN
        except Stopped:
            return STOPPED
        except TamagoError as error:
            return StepInterrupted(cause="failed", detail=str(error))
        except Exception as error:
            self.log_crash(f"step {address}", error)
            detail = f"{type(error).__name__}: {error}"
            return StepInterrupted(cause="failed", detail=detail, raised_at=place_of_crash(error))

    async def _unless_stopped(self, work: Callable[[], Awaitable[T]]) -> T | None:
        if self.stopped:
            return None
        task = asyncio.ensure_future(work())
        self._under_way.add(task)
        try:
            return await task
        except asyncio.CancelledError:
            # Cancelling the run's own task is a shutdown, which leaves the run to be resumed.
            current = asyncio.current_task()
            if not self.stopped or (current and current.cancelling()):
                raise
            return None
        finally:
            self._under_way.discard(task)

    def _add(self, address: str, event: Event) -> None:
        entry = self._journal.add(event, address)
        try:
            self.audience.saw(entry)
        except Exception:
            logger.exception("Could not show an event")
