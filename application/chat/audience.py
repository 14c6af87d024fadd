"""A chat as the audience of one run."""

from functools import cached_property

from tamago.application.chat.chats import Chats
from tamago.application.chat.inbox import Inbox
from tamago.application.chat.outbox import Outbox
from tamago.application.chat.progress import Progress
from tamago.application.chat.sender import Sender
from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Running
from tamago.domain.agent.outages import OutageAnnounced
from tamago.domain.agent.questions import AskPerson, InboxChecked
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.engine.events import Entry, RunEnded


class ChatAudience(Audience):
    """Joins a run to its chat's inbox and outbox, and leaves showing it to a view."""

    def __init__(self, chats: Chats, sender: Sender, inbox: Inbox, outbox: Outbox) -> None:
        self._chats, self._sender, self._inbox, self._outbox = chats, sender, inbox, outbox
        self._view = Audience()

    @cached_property
    def running(self) -> Running:
        """The run, found and given its view at first use, since its audience is made before it."""
        chats, sender = self._chats, self._sender
        running = next(r for r in chats.runner.running.values() if r.run.audience is self)
        self._view = sender.front.view(running) or Progress(chats, sender, running)
        running.ended.add_done_callback(self._leave)
        return running

    @property
    def waits_for_model(self) -> bool:
        # A background task holds nobody up.
        return self._sender.front.waits_out_outages or self.running.run.started.in_background

    def saw(self, entry: Entry) -> None:
        run = self.running.run
        self._view.saw(entry)
        if isinstance(entry.event, RunEnded) and run.started.deliver:
            # The store works in order, so the courier reads only after this is saved.
            self._outbox.wake(run.channel)
        elif (
            isinstance(entry.event, Remarked | LoopEnded | OutageAnnounced) and run.started.deliver
        ):
            self._sender.spawn(self._deliver_now(run))

    def text(self, address: str, piece: str) -> None:
        self._view.text(address, piece)

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        channel, guest = self.running.run.channel, self.running.run.started.guest
        if question.choices and guest and not self._sender.front.is_group(channel):
            return None
        self._outbox.wake(channel)
        self._inbox.wake(channel)
        return await self._view.ask(run, address, question)

    async def inbox(self) -> InboxChecked:
        return await self._inbox.take(self.running.run)

    async def _deliver_now(self, run: Run) -> None:
        await run.save()
        self._outbox.wake(run.channel)

    def _leave(self, _: object) -> None:
        # The run refers to its audience, and the pair would keep all its events for a long time.
        del self.running, self._view
