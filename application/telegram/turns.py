"""The inbox: turns each channel's waiting messages into runs, one at a time and in order."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import Runner, Running
from tamago.application.telegram.line import Line, report
from tamago.application.telegram.people import People
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.engine.events import RunStarted
from tamago.domain.telegram.events import MessageDropped, StopObeyed
from tamago.domain.telegram.incoming import Incoming, Role, as_one, demoted
from tamago.domain.telegram.rules import FOLLOW_UP_DEBOUNCE, next_batch, overheard
from tamago.domain.telegram.turn import TelegramTurnStarted


@dataclass
class _Queue:
    """`obeyed` has the keys of the waiting messages that stopped a run."""

    messages: list[Incoming] = field(default_factory=list)
    obeyed: set[str] = field(default_factory=set)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    worker: asyncio.Task[None] | None = None

    def remove(self, messages: Sequence[Incoming]) -> None:
        keys = {message.key for message in messages}
        self.messages = [message for message in self.messages if message.key not in keys]
        self.obeyed -= keys
        self.changed.set()


class Turns:
    """`here` has the workspace and the approval mode of every turn."""

    def __init__(
        self,
        line: Line,
        runner: Runner,
        people: People,
        here: RunStarted,
        audience: Callable[[str], Audience],
    ) -> None:
        self._line, self._runner, self._here, self._audience = line, runner, here, audience
        self._people = people
        self._queues: dict[str, _Queue] = {}
        self.intake = asyncio.Lock()
        """Held while a poll is stored, so that a slow disk does not split what came together."""

    def add(self, channel: str, message: Incoming) -> None:
        """The message is durable by now."""
        self._queues.setdefault(channel, _Queue()).messages.append(message)
        self.wake(channel)
        if not (message.command or self._runs(channel)):
            self._line.show_typing(channel)

    def wake(self, channel: str) -> None:
        if queue := self._queues.get(channel):
            queue.changed.set()
            if queue.worker is None or queue.worker.done():
                queue.worker = self._line.spawn(self._work(channel, queue))

    async def take(self, channel: str, role: Role) -> InboxChecked:
        """Hands a turn under way the messages that it may hear."""
        queue = self._queues.get(channel, _Queue())
        await self._drop_lapsed(channel, queue)
        heard = overheard(queue.messages, role)
        queue.remove(heard)
        messages = tuple(as_one([message]) for message in heard)
        return InboxChecked(messages=messages, sources=tuple(message.key for message in heard))

    async def recover(self) -> None:
        """Picks up the runs and messages that a crash, or a failed write, left unattended."""
        line = self._line
        # Amid a poll, a message that is stored but not yet added would look unattended.
        async with self.intake:
            runs, stored = await line.store.do_inline(
                lambda: (line.debts.unfinished(), line.chats.waiting())
            )
            held = self._held()
            for channel, message in stored:
                if message.key not in held:
                    self._queues.setdefault(channel, _Queue()).messages.append(message)
        for run, channel in runs:
            if run not in self._runner.running and (
                running := await self._runner.resume(run, self._audience(channel))
            ):
                running.ended.add_done_callback(report)
                self._obey_stops(channel)
        for channel, queue in self._queues.items():
            if queue.worker is None or queue.worker.done():
                self.wake(channel)

    def pause(self) -> None:
        """Starts no more turns. Their messages wait in the log."""
        for queue in self._queues.values():
            if queue.worker:
                queue.worker.cancel()
        self._queues.clear()

    async def _work(self, channel: str, queue: _Queue) -> None:
        while queue.messages:
            queue.changed.clear()
            self._obey_stops(channel)
            messages, due = next_batch(queue.messages)
            delay = min(due - self._line.clock.now().timestamp(), FOLLOW_UP_DEBOUNCE)
            if busy := [each.ended for each in self._runs(channel) if _holds_channel(each)]:
                await _change_or(queue, *busy)
            elif await self._stays_quiet(channel, queue, delay):
                await self._start(channel, queue, messages)
        del self._queues[channel]

    async def _stays_quiet(self, channel: str, queue: _Queue, seconds: float) -> bool:
        timer = asyncio.create_task(self._line.clock.sleep(max(seconds, 0)))
        try:
            await _change_or(queue, timer)
        finally:
            timer.cancel()
        await self._drop_lapsed(channel, queue)
        async with self.intake:
            # Turns that fall due together set out one by one, so the first need not wait for all.
            await asyncio.sleep(0)
            return not queue.changed.is_set()

    async def _drop_lapsed(self, channel: str, queue: _Queue) -> None:
        """A message has the role of its arrival, which its sender may have lost since."""
        if not (waiting := list(queue.messages)):
            return
        roles = await self._people.everyone()
        if lapsed := [m for m in waiting if demoted(m.role, roles.get(m.sender))]:
            receipts = (MessageDropped(message=message.key) for message in lapsed)
            await self._line.store.publish(channel, *receipts)
            queue.remove(lapsed)

    async def _start(self, channel: str, queue: _Queue, messages: Sequence[Incoming]) -> None:
        first = messages[0]
        if first.key in queue.obeyed and first.command and first.command.name == "stop":
            await self._line.store.publish(channel, StopObeyed(message=first.key))
        else:
            here = {"workspace": self._here.workspace, "approval": self._here.approval}
            started = TelegramTurnStarted.of(messages).but(**here)
            running = self._runner.start(started, channel, self._audience(channel))
            running.ended.add_done_callback(report)
        queue.remove(messages)

    def _obey_stops(self, channel: str) -> None:
        """A waiting `,stop` ends all that came before it, turns that only now start included."""
        queue = self._queues.get(channel, _Queue())
        for stop in (message for message in queue.messages if message.stops):
            for each in self._runs(channel):
                if stop.role != "guest" or each.run.started.guest:
                    queue.obeyed.add(stop.key)
                    each.run.stop()

    def _runs(self, channel: str) -> list[Running]:
        return [each for each in self._runner.running.values() if each.run.channel == channel]

    def _held(self) -> set[str]:
        """The messages in this process's hands, though the log may not say so yet."""
        events = (e.event for each in self._runner.running.values() for e in each.run.entries)
        taken = (e.sources for e in events if isinstance(e, TelegramTurnStarted | InboxChecked))
        queued = {message.key for queue in self._queues.values() for message in queue.messages}
        return queued.union(*taken)


def _holds_channel(running: Running) -> bool:
    run = running.run
    return run.stopped or (run.started.ordered and not run.parked)


async def _change_or(queue: _Queue, *tasks: asyncio.Task[object]) -> None:
    changed = asyncio.create_task(queue.changed.wait())
    try:
        await asyncio.wait([changed, *tasks], return_when=asyncio.FIRST_COMPLETED)
    finally:
        changed.cancel()
