"""Shows a run as it goes: typing, the text so far, and the tool in use. None of it is needed."""

import asyncio
from contextlib import suppress

from tamago.application.chat.chats import Chats
from tamago.application.chat.front import FrontError, Outgoing
from tamago.application.chat.sender import Sender
from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import Running
from tamago.domain.agent.model import AskModel, ModelAnswered
from tamago.domain.agent.outages import WaitOutOutage
from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.tool_use import describe
from tamago.domain.chat.events import MessageSent, SendBegun, SendRefused
from tamago.domain.chat.loop import Remarked
from tamago.domain.chat.message_turn import reply_target
from tamago.domain.chat.silence import Repeats
from tamago.domain.chat.styled import Styled, split
from tamago.domain.engine.events import Effect, Entry, RunEnded
from tamago.domain.patterns.events import AgentStarted
from tamago.domain.tools import CallTool

DRAFT_TICKS = 20
"""A tick is a second. A draft fades, so it is renewed after this many."""

SLOW_TOOL_TICKS = 3
LONGEST_TEXT = 32_000

_FOR_GOOD = ("rejected", "denied", "forbidden")


class Progress(Audience):
    """Streams as a draft where it can, and otherwise as a preview: a real message that it edits.

    A draft can keep the user from writing, and only a message ends it. So tools get a preview.
    """

    def __init__(self, chats: Chats, sender: Sender, running: Running) -> None:
        self._chats, self._sender, self._front = chats, sender, sender.front
        self._run, self._channel = running.run.id, running.run.channel
        self._text, self._activity, self._shown = "", "", ("", "")
        self._drafts, self._previews = (
            self._sender.drafts_in(self._channel),
            self._front.limits.edits,
        )
        # A run that may end in silence shows no sign of itself.
        self._visible = running.run.started.deliver and not running.run.started.unprompted
        self._paused, self._drafted, self._repeats = True, False, Repeats()
        self._down = False
        self._showing: asyncio.Task[None] | None = None
        running.ended.add_done_callback(self._pause)

    def saw(self, entry: Entry) -> None:
        match entry.event:
            case AskModel() if "/" not in entry.address:
                self._text, self._activity = "", ""
                self._repeats.begin_reply()
            case Remarked(text=remark):
                self._text, self._drafted = "", False
                self._repeats.remarks.append(remark)
            case WaitOutOutage():
                # The tries that follow are no news, and typing for hours would mislead.
                self._pause()
                self._down = True
            case ModelAnswered():
                self._down = False
            case CallTool(name=name, arguments=arguments):
                self._activity = describe(name, arguments)
            case AgentStarted(name=name):
                self._activity = name
            case RunEnded():
                self._pause()
        working = isinstance(entry.event, Effect) and entry.event.mode != "wait"
        if working and self._visible and not self._down:
            self._paused = False
            if self._showing is None or self._showing.done():
                self._showing = self._sender.spawn(self._show())

    def text(self, address: str, piece: str) -> None:
        # Steps below the top belong to agents, whose text is not the reply.
        if "/" not in address and len(self._text) < LONGEST_TEXT:
            self._text += self._repeats.news(piece)

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        self._pause()
        return await self._chats.questions.wait(run, address)

    def _pause(self, _: object = None) -> None:
        self._paused = True
        # A draft that arrived after the reply would stand for a while. A preview needs its receipt.
        if self._showing and self._drafts:
            self._showing.cancel()
            self._showing, self._drafted = None, False

    async def _show(self) -> None:
        ticks = busy = 0
        while not self._paused:
            self._sender.show_typing(self._channel)
            await self._chats.store.clock.sleep(1)
            ticks, busy = ticks + 1, busy + 1 if self._activity else 0
            if busy and (self._drafted or busy >= SLOW_TOOL_TICKS):
                self._drafts = False
            state = (self._text, self._activity)
            stale = self._drafts and ticks % DRAFT_TICKS == 0
            if (stale or state != self._shown) and not (busy and self._drafts):
                with suppress(FrontError):
                    if await (self._draft() if self._drafts else self._preview()):
                        self._shown = state

    def _view(self) -> Styled | None:
        text = self._front.render(self._text)
        if self._activity:
            text = text.then(("\n\n" if text.text else "") + f"⚙ {self._activity}")
        parts = split(text, self._front.limits.length, self._front.limits.spans)
        return parts[-1].then(" …") if parts else None

    async def _draft(self) -> bool:
        if view := self._view():
            try:
                await self._sender.hint(
                    self._channel, lambda at: self._front.draft(at, self._run, view)
                )
            except FrontError as error:
                self._drafts = error.fault not in _FOR_GOOD
                raise
            self._drafted = True
        return True

    async def _preview(self) -> bool:
        """Sends or edits the run's preview, which the outbox later replaces by the reply."""
        sender, store, channel, run = self._sender, self._chats.store, self._channel, self._run
        async with sender.order[channel]:
            if self._paused or not (self._previews and sender.pace.has_spare(sender.chat(channel))):
                return False
            item = await store.do_inline(lambda: self._chats.outbox.item(run))
            if not (item and (view := self._view())) or (item.unsure and not item.preview):
                return True
            await sender.wait_for_turn(channel)
            try:
                if item.preview:
                    await sender.call(channel, lambda at: self._front.edit(at, item.preview, view))
                    return True
                key, target = store.clock.new_id(), reply_target(item.started)
                findable = key if self._front.limits.idempotent else ""
                await store.publish(channel, SendBegun(item=run, preview_key=findable))
                message = Outgoing(key, view, target, quiet=sender.drafts_in(channel))
                id_ = await sender.call(channel, lambda at: self._front.send(at, message))
            except FrontError as error:
                self._previews = error.fault not in _FOR_GOOD
                if not item.preview and error.fault != "unknown":
                    await store.publish(channel, SendRefused(item=run))
                raise
            await sender.record(channel, MessageSent(run=run, id=id_, item=run))
            return True
