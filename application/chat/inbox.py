"""Turns each channel's waiting messages into runs, one at a time and in order."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tamago.application.agent.outages import awaits_model
from tamago.application.chat.chats import Chats
from tamago.application.chat.sender import Sender
from tamago.application.chat.views import Waiting
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Running
from tamago.domain.agent.questions import InboxChecked, awaits_approval
from tamago.domain.chat.batching import ALBUM_DEBOUNCE, Batch, next_batch, overheard
from tamago.domain.chat.commands import user_command
from tamago.domain.chat.events import MessagesDropped, MessagesTaken
from tamago.domain.chat.incoming import Incoming, as_one
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.people import demoted
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.errors import TamagoError


@dataclass
class _Queue:
    """One channel's waiting messages. `obeyed` are those that have stopped a run."""

    messages: list[Incoming] = field(default_factory=list)
    obeyed: set[Incoming] = field(default_factory=set)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    worker: asyncio.Task[None] | None = None


class Inbox:
    """Holds in memory those of the log's waiting messages that this front is to answer."""

    def __init__(
        self,
        chats: Chats,
        sender: Sender,
        leads: Callable[[str], bool],
        start: Callable[[str, Sequence[Incoming]], None],
    ) -> None:
        self._chats, self._sender, self._leads, self._start_turn = chats, sender, leads, start
        self._store, self._front, self._limits = chats.store, sender.front, sender.front.limits
        self._queues: dict[str, _Queue] = {}
        self.paused = False
        """While it is paused no turn starts, and the messages wait in the log."""
        self.intake = asyncio.Lock()
        """Held while updates are stored, so that a slow disk does not split what came together."""

    def waiting(self, channel: str) -> list[Incoming]:
        return list(self._queues.get(channel, _Queue()).messages)

    def add(self, channel: str, message: Incoming) -> None:
        self._queues.setdefault(channel, _Queue()).messages.append(message)
        self.wake(channel)
        if message.expects_reply and not (message.command or self._chats.runs_in(channel)):
            self._sender.show_typing(channel)

    def wake(self, channel: str) -> None:
        if queue := self._queues.get(channel):
            queue.changed.set()
            if queue.worker is None or queue.worker.done():
                queue.worker = self._sender.spawn(self._work(channel, queue))

    async def take(self, run: Run) -> InboxChecked:
        """Hands a turn under way the messages that it may hear. A job hears none."""
        started = run.started
        inputs = started.inputs if isinstance(started, MessageTurnStarted) else ()
        ours = not started.deliver if self._limits.attended else bool(inputs)
        await self._drop_lapsed(run.channel)
        if not ours or run.stopped or self.paused:
            return InboxChecked()
        heard = overheard(self.waiting(run.channel), inputs[0].role if inputs else "owner", started)
        self._remove(run.channel, heard)
        messages = tuple(as_one([message]) for message in heard)
        sources, asks = self._chats.hand_over(heard, run), any(m.expects_reply for m in heard)
        return InboxChecked(messages=messages, sources=sources, expects_reply=asks)

    async def sweep(self) -> None:
        """Finds the messages that a crash or a failed write left, or another process stored."""
        # While updates are stored, one that is not yet added would look unattended.
        async with self.intake:
            for channel, message in self._unknown(await self._store.do_inline(self._stored)):
                if self._leads(channel):
                    self._queues.setdefault(channel, _Queue()).messages.append(message)

    def wake_all(self) -> None:
        for channel, queue in self._queues.items():
            if queue.worker is None or queue.worker.done():
                self.wake(channel)

    def obey_stops(self, channel: str) -> None:
        """A waiting `,stop` ends all that came before it, turns that only now start included."""
        for stop in self.waiting(channel):
            if stop.stops and self._chats.stop(channel, guest=stop.role == "guest"):
                self._queues[channel].obeyed.add(stop)

    async def _work(self, channel: str, queue: _Queue) -> None:
        while queue.messages and not self.paused:
            queue.changed.clear()
            self.obey_stops(channel)
            alone = Batch((queue.messages[0],), 0)
            gathers = self._limits.gathers and not self._limits.attended
            messages, due = next_batch(queue.messages) if gathers else alone
            delay = min(due - self._store.clock.now().timestamp(), ALBUM_DEBOUNCE)
            busy = [each for each in self._chats.runs_in(channel) if self._blocks(each)]
            if busy and (command := self._overtaker(queue, busy)):
                if await self._stays_quiet(channel, queue, 0):
                    await self._start(channel, queue, [command])
            elif busy:
                await _change_or(queue, *(each.ended for each in busy))
            elif await self._stays_quiet(channel, queue, delay):
                await self._start(channel, queue, messages)
        if not queue.messages:
            del self._queues[channel]

    def _overtaker(self, queue: _Queue, busy: Sequence[Running]) -> Incoming | None:
        """Gives the first command that answers at once, unless the busy run is about to end."""
        commands = self._chats.commands
        for run in (each.run for each in busy):
            if (
                run.stopped
                or run.started.overtakes
                or commands.is_change(user_command(run.started.input))
            ):
                return None
        return next((m for m in queue.messages if commands.at_once(m.command)), None)

    def _blocks(self, running: Running) -> bool:
        run = running.run
        if run.parked and not run.stopped:
            if awaits_model(run):
                # Messages keep their order through an outage. A schedule's job holds up none.
                return isinstance(run.started, TurnStarted | MessageTurnStarted)
            typed = not (self._limits.buttons or self._limits.reactions)
            # A page keeps an approval in view, so what is typed meanwhile waits to steer the turn.
            return (typed or self._limits.reads_log) and awaits_approval(run.entries)
        return run.stopped or run.started.ordered

    async def _stays_quiet(self, channel: str, queue: _Queue, seconds: float) -> bool:
        if seconds > 0:
            self._chats.readiness.expect_turn()
            timer = asyncio.create_task(self._store.clock.sleep(seconds))
            try:
                await _change_or(queue, timer)
            finally:
                timer.cancel()
        await self._drop_lapsed(channel)
        async with self.intake:
            # Turns that fall due together set out one by one, so the first need not wait for all.
            await asyncio.sleep(0)
            return not (queue.changed.is_set() or self.paused)

    async def _start(self, channel: str, queue: _Queue, messages: Sequence[Incoming]) -> None:
        first = messages[0]
        if first in queue.obeyed and first.command and first.command.name == "stop":
            await self._drop(channel, messages)
            return
        self._remove(channel, messages)
        try:
            self._start_turn(channel, messages)
        except TamagoError as error:
            self._front.report(error)

    async def _drop_lapsed(self, channel: str) -> None:
        """Drops the messages whose sender has lost the role that they were sent with."""
        if sent := [message for message in self.waiting(channel) if message.sender]:
            roles = await self._chats.people.everyone()
            if lapsed := [m for m in sent if demoted(m.role, roles.get(m.sender))]:
                await self._drop(channel, lapsed)

    async def _drop(self, channel: str, messages: Sequence[Incoming]) -> None:
        await self._store.publish(channel, MessagesDropped(keys=tuple(m.key for m in messages)))
        self._remove(channel, messages)

    def _remove(self, channel: str, messages: Sequence[Incoming]) -> None:
        if messages and (queue := self._queues.get(channel)):
            queue.messages = [message for message in queue.messages if message not in messages]
            queue.obeyed.difference_update(messages)
            queue.changed.set()
            self._front.inbox_changed()

    def _stored(self) -> list[Waiting]:
        return [each for each in self._chats.inbox.waiting() if not each.message.holder]

    def _unknown(self, stored: list[Waiting]) -> list[Waiting]:
        """Leaves out the messages in this process's hands, of which the log may not know yet."""
        runs = self._chats.runner.running.values() if stored else ()
        events = (entry.event for each in runs for entry in each.run.entries)
        queued = {message.key for queue in self._queues.values() for message in queue.messages}
        known = queued.union(*(e.sources for e in events if isinstance(e, MessagesTaken)))
        return [each for each in stored if each.message.key not in known]


async def _change_or(queue: _Queue, *tasks: asyncio.Task[object]) -> None:
    changed = asyncio.create_task(queue.changed.wait())
    try:
        await asyncio.wait([changed, *tasks], return_when=asyncio.FIRST_COMPLETED)
    finally:
        changed.cancel()
