"""Shows a run as it goes: typing, the text so far, and the tool in use. None of it is needed."""

import zlib
from contextlib import suppress

from tamago.application.telegram.line import Line
from tamago.application.telegram.outbox import Outbox, reply_target
from tamago.application.telegram.ports import BotError, Extras
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.tool_use import describe
from tamago.domain.engine.events import Entry
from tamago.domain.patterns.events import AgentStarted
from tamago.domain.telegram.events import SendBegun, SendRefused
from tamago.domain.telegram.places import Place
from tamago.domain.telegram.styled import PART_UNITS, Styled, split
from tamago.domain.tools import CallTool

DRAFT_TICKS = 20
"""A tick is a second. A draft lasts 30, so it is renewed before then."""

_FOR_GOOD = ("rejected", "denied", "forbidden")


class Progress:
    def __init__(self, line: Line, outbox: Outbox, channel: str) -> None:
        self._line, self._outbox, self._channel = line, outbox, channel
        self._text, self._activity = "", ""
        self._shown = ("", "")
        self._drafts = line.place(channel).private
        self._previews = True
        self.paused = False

    def saw(self, entry: Entry) -> None:
        match entry.event:
            case AskModel() if "/" not in entry.address:
                self._text = ""
            case CallTool(name=name, arguments=arguments):
                self._activity = describe(name, arguments)
            case AgentStarted(name=name):
                self._activity = name

    def text(self, address: str, piece: str) -> None:
        """Steps below the top belong to agents, whose text is not the reply."""
        if "/" not in address and len(self._text) < PART_UNITS * 8:
            self._text, self._activity = self._text + piece, ""

    async def show(self, run: str) -> None:
        """Goes on until it is paused."""
        line, ticks = self._line, 0
        while not self.paused:
            line.show_typing(self._channel)
            await line.clock.sleep(1)
            ticks += 1
            stale = self._drafts and ticks % DRAFT_TICKS == 0
            if stale or self._shown != (self._text, self._activity):
                with suppress(BotError):
                    await self._update(run)

    async def _update(self, run: str) -> None:
        line = self._line
        async with line.floors[self._channel]:
            if self.paused or not line.pace.has_spare(line.place(self._channel).chat):
                return
            state, view = (self._text, self._activity), self._view()
            if view and self._drafts:
                await self._draft(run, view)
            if view and self._previews and not self._drafts:
                await self._preview(run, view)
            self._shown = state

    def _view(self) -> Styled | None:
        text = self._outbox.render(self._text)
        if self._activity:
            text = text.then(("\n\n" if text.text else "") + f"⚙ {self._activity}")
        parts = split(text)
        return parts[-1].then(" …") if parts else None

    async def _draft(self, run: str, view: Styled) -> None:
        number = zlib.crc32(run.encode()) % 2**31 or 1
        try:
            await self._line.call(self._channel, lambda at: self._line.bot.draft(at, number, view))
        except BotError as error:
            if error.fault not in _FOR_GOOD:
                raise
            self._drafts = False

    async def _preview(self, run: str, view: Styled) -> None:
        """A real message, which the outbox later turns into the reply."""
        line, channel = self._line, self._channel
        owed = await line.store.do_inline(lambda: line.debts.item(run))
        if owed is None or (owed.unsure and not owed.preview):
            return

        async def put(place: Place) -> int:
            if not owed.preview:
                return await line.bot.send(place, view, Extras(reply_target(owed.start)))
            await line.bot.edit(place.chat, owed.preview, view)
            return owed.preview

        await line.wait_for_turn(channel)
        if not owed.preview:
            await line.store.publish(channel, SendBegun(item=run))
        try:
            number = await line.call(channel, put)
        except BotError as error:
            self._previews = error.fault not in _FOR_GOOD
            if not owed.preview and error.fault != "unknown":
                await line.store.publish(channel, SendRefused(item=run))
            raise
        if not owed.preview:
            await line.record(channel, run, number, item=run)
