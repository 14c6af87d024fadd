"""Puts fronts to work in this process."""

import asyncio
import itertools
from collections.abc import Sequence

from tamago.application.chat.audience import ChatAudience
from tamago.application.chat.chats import Chats
from tamago.application.chat.front import Front
from tamago.application.chat.inbox import Inbox
from tamago.application.chat.outbox import Outbox
from tamago.application.chat.reception import Reception
from tamago.application.chat.recovery import skipping_failure
from tamago.application.chat.sender import Sender
from tamago.application.chat.views import UnfinishedRun
from tamago.application.engine.audience import Audience, Parked
from tamago.application.engine.runner import NOBODY, Running
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.incoming import Incoming
from tamago.domain.errors import StoreError

RECOVERY_SWEEPS = 5
"""The inbox and outbox are swept each second, and runs are looked for every so many sweeps."""


class Gateway:
    """One front, with its reception, inbox and outbox."""

    def __init__(self, chats: Chats, front: Front) -> None:
        self.chats, self.front = chats, front
        self.serving = False
        """Whether it has begun to serve. Until then the front only sends and fetches files."""
        self.closing_seconds: float = 2
        """How long `close` waits for the sends under way, since one that is cut off is repeated."""
        self.holder = chats.recovery.holder()
        self.sender = Sender(chats.store, front, chats.inbox.moves())
        self.outbox = Outbox(
            chats.store, chats.outbox, self.sender, self.leads, chats.edges, chats.redactor
        )
        self.inbox = Inbox(chats, self.sender, self.leads, self.start)
        self.reception = Reception(chats, self.sender, self.inbox, self.outbox)
        chats.readiness.steps.append(self._load_renderer)

    def leads(self, channel: str) -> bool:
        """Whether this process delivers to a channel, and answers what no chat holds there."""
        front = self.front
        ours = front.serves(channel) and self.chats.front_of(channel) in (None, front)
        return self.serving and ours and self.take_lead()

    def take_lead(self) -> bool:
        """Makes this process the one that serves the front, unless another is."""
        return self.holder.claim(f"front {self.front.scope}")

    def audience(self) -> ChatAudience:
        return ChatAudience(self.chats, self.sender, self.inbox, self.outbox)

    def start(self, channel: str, messages: Sequence[Incoming]) -> None:
        audience = self.audience()
        self.chats.start_turn(self.front, channel, messages, audience)
        self._watch(audience.running)

    async def resume(self, run: UnfinishedRun) -> bool:
        """Takes up a run, unless a process is working on it."""
        audience = self.audience()
        if resumed := await self.chats.runner.resume(run.id, audience):
            self._watch(audience.running)
            self.inbox.obey_stops(run.channel)
        return resumed is not None

    async def serve(self) -> None:
        """Listens and delivers until it is cancelled. What is under way then goes on."""
        self.serving, self.inbox.paused = True, False
        try:
            await self.sweep()
            async with asyncio.TaskGroup() as group:
                group.create_task(self.front.listen(self.reception))
                group.create_task(self._keep_sweeping())
        finally:
            self.inbox.paused = True

    async def sweep(self, *, runs: bool = True) -> None:
        """Picks up what the log holds for this front: deliveries, then messages and runs."""
        await self.outbox.sweep()
        # The messages are known first, since a `,stop` among them may be for one of the runs.
        await self.inbox.sweep()
        if runs and not self.front.limits.attended:
            for run in await self.chats.recovery.elsewhere():
                if run.started.deliver and self.leads(run.channel):
                    with skipping_failure(run):
                        await self.resume(run)
        self.inbox.wake_all()

    async def close(self) -> None:
        await self.outbox.settle(self.closing_seconds)
        await self.sender.close()
        await self.holder.release()

    async def _load_renderer(self) -> None:
        self.front.render("A *first* text.")

    def _watch(self, running: Running) -> None:
        if not self.front.limits.attended:
            running.ended.add_done_callback(self.sender.report)

    async def _keep_sweeping(self) -> None:
        for count in itertools.count(1):
            await self.chats.store.clock.sleep(1)
            try:
                await self.sweep(runs=count % RECOVERY_SWEEPS == 0)
            except StoreError as error:
                self.front.report(error)


class Elsewhere(Audience):
    """Leaves a question to the process that serves the chat, which alone hears its answers."""

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        raise Parked


class Gateways:
    """The gateway of each front that this process has used."""

    def __init__(self, chats: Chats) -> None:
        self.chats = chats
        self._open: dict[Front, Gateway] = {}

    def of(self, front: Front) -> Gateway:
        if front not in self._open:
            self._open[front] = Gateway(self.chats, front)
        return self._open[front]

    def audience(self, channel: str) -> Audience:
        """Who follows a run that is scheduled in a channel."""
        for front, gateway in self._open.items():
            if gateway.serving and front.serves(channel):
                return gateway.audience()
        return Elsewhere() if self.chats.front_of(channel) else NOBODY

    async def close(self) -> None:
        """Leaves the runs to be resumed, and the waiting messages to the next process."""
        for gateway in self._open.values():
            gateway.inbox.paused = True
        await self.chats.runner.close()
        for gateway in self._open.values():
            await gateway.close()
