"""Delivers what each chat is owed, in order, at least once, and marks what may be a repeat."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tamago.application.telegram.line import Line, backoff
from tamago.application.telegram.ports import BotError, Extras, Fault, Owed
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.commands import user_command
from tamago.domain.engine.events import Entry, RunEnded
from tamago.domain.telegram.events import SendAbandoned, SendBegun
from tamago.domain.telegram.places import Place
from tamago.domain.telegram.styled import Styled, split, verbatim
from tamago.domain.telegram.turn import TelegramTurnStarted
from tamago.domain.tools import CallTool

REPEAT = "\n\n(This may be a repeat: the first try was not confirmed.)"

PREVIEW_ATTEMPTS = 4

LABELS = {
    "once": "Allow once",
    "conversation": "In this conversation",
    "always": "Always this one",
    "no": "No",
}

logger = logging.getLogger(__name__)


def reply_target(start: Entry) -> int:
    """In a group an answer points at the message that it answers."""
    started = start.event
    if isinstance(started, TelegramTurnStarted) and started.inputs[-1].chat < 0:
        return started.inputs[-1].number
    return 0


class Outbox:
    def __init__(self, line: Line, render: Callable[[str], Styled]) -> None:
        self.render = render
        self._line = line
        self._couriers: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()

    def wake(self, channel: str) -> None:
        self._woken.add(channel)
        if channel not in self._couriers:
            self._couriers[channel] = self._line.spawn(self._drain(channel))

    async def sweep(self) -> None:
        """Finds what an earlier or another process left to deliver."""
        for channel in await self._line.store.do_inline(self._line.debts.channels):
            self.wake(channel)

    async def settle(self, seconds: float, channel: str | None = None) -> None:
        """Gives the deliveries under way some time to end."""
        if tasks := [task for name, task in self._couriers.items() if channel in (None, name)]:
            await asyncio.wait(tasks, timeout=seconds)

    async def _drain(self, channel: str) -> None:
        line = self._line
        try:
            async with line.floors[channel]:
                while channel in self._woken:
                    self._woken.remove(channel)
                    while owed := await line.store.do_inline(lambda: line.debts.next_in(channel)):
                        await self._deliver(owed)
        finally:
            del self._couriers[channel]

    async def _deliver(self, owed: Owed) -> None:
        line = self._line
        parts = split(await self._text(owed)) or [Styled("(no output)")]
        try:
            for index in range(min(owed.sent, len(parts) - 1), len(parts)):
                last = index == len(parts) - 1
                number = await self._put(owed, parts[index], _extras(owed, not index, last))
                details = {"item": owed.key, "part": index + 1, "last": last}
                await line.record(owed.channel, owed.run, number, **details)
                owed = replace(owed, preview=0, unsure=False)
        except BotError as error:
            logger.error("Telegram refuses a message for %s: %s", owed.channel, error)
            await line.store.publish(owed.channel, SendAbandoned(item=owed.key, reason=str(error)))

    async def _text(self, owed: Owed) -> Styled:
        match owed.content and owed.content.event:
            case AskPerson(question=question, choices=()):
                return self.render(question).then("\n\n(Reply to this message to answer.)")
            case AskPerson(question=question):
                return Styled(question)
            case RunEnded(output=output, status="finished"):
                return verbatim(output) if await self._from_shell(owed) else self.render(output)
            case RunEnded(output=output):
                return Styled(output)
        return Styled("(This was forgotten.)")

    async def _from_shell(self, owed: Owed) -> bool:
        if not user_command(getattr(owed.start.event, "input", "")):
            return False
        store = self._line.store
        kinds = {type(e.event) for e in await store.do_inline(lambda: store.log.stream(owed.run))}
        return CallTool in kinds and AskModel not in kinds

    async def _put(self, owed: Owed, part: Styled, extras: Extras) -> int:
        """A result takes its preview's place. A question is sent anew, so that it notifies."""
        bot, channel, preview = self._line.bot, owed.channel, owed.preview
        if preview and owed.key == owed.run:
            await self._line.wait_for_turn(channel)
            faults = await self._change(channel, lambda at: bot.edit(at.chat, preview, part))
            if not faults:
                return preview
            owed = replace(owed, unsure=owed.unsure or "unknown" in faults)
        if preview:
            await self._change(channel, lambda at: bot.delete(at.chat, preview))
        return await self._send(owed, part, extras)

    async def _change(self, channel: str, call: Callable[[Place], Awaitable[None]]) -> list[Fault]:
        """Edits or deletes a preview. Gives the faults met, or none if it worked in the end."""
        line = self._line
        faults: list[Fault] = []
        while (failures := len(faults) - faults.count("limited")) < PREVIEW_ATTEMPTS:
            if faults:
                await line.clock.sleep(backoff(failures))
                await line.wait_for_turn(channel)
            try:
                await line.call(channel, call)
                return []
            except BotError as error:
                faults.append(error.fault)
                if error.fault not in ("limited", "unsent", "unknown"):
                    break
        return faults

    async def _send(self, owed: Owed, part: Styled, extras: Extras) -> int:
        """Tries for as long as it takes. A rejected part loses its formatting, then its topic."""
        line, unsure, begun = self._line, owed.unsure, False
        failures = rejections = 0

        async def attempt(place: Place) -> int:
            text = (part.plain() if rejections else part).then(REPEAT if unsure else "")
            return await line.bot.send(Place(place.chat) if rejections > 1 else place, text, extras)

        while True:
            await line.wait_for_turn(owed.channel)
            begun = begun or await line.store.publish(owed.channel, SendBegun(item=owed.key))
            try:
                return await line.call(owed.channel, attempt)
            except BotError as error:
                rejections += error.fault == "rejected"
                if error.fault == "forbidden" or rejections > 2:
                    raise
                unsure |= error.fault == "unknown"
                logger.warning("Will try %s again: %s", owed.channel, error)
                if error.fault in ("unsent", "unknown", "denied"):
                    failures += 1
                    await line.clock.sleep(backoff(failures))


def _extras(owed: Owed, first: bool, last: bool) -> Extras:
    extras = Extras(reply_to=reply_target(owed.start) if first else 0)
    question = owed.content and owed.content.event
    if not (last and isinstance(question, AskPerson)):
        return extras
    buttons = {LABELS.get(c, c): f"{owed.key}:{n}" for n, c in enumerate(question.choices)}
    return replace(extras, buttons=buttons, invites_reply=True)
