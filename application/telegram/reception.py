"""Decides what each update means, and stores it. Only then may it be confirmed."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from tamago.application.telegram.line import Line
from tamago.application.telegram.outbox import Outbox
from tamago.application.telegram.people import People
from tamago.application.telegram.ports import Known, Pressed, Reply, Said, Update
from tamago.application.telegram.questions import Questions
from tamago.application.telegram.turns import Turns
from tamago.domain.telegram.events import ChatMoved, MessageReceived, RoleChanged, UpdateIgnored
from tamago.domain.telegram.incoming import Incoming, Passage, Role
from tamago.domain.telegram.pairing import Pairing
from tamago.domain.telegram.places import ROOT, Place
from tamago.domain.telegram.rules import since_mention, triggers

logger = logging.getLogger(__name__)


class Reception:
    def __init__(
        self, line: Line, outbox: Outbox, turns: Turns, questions: Questions, people: People
    ) -> None:
        self._line, self._outbox, self._turns, self._questions = line, outbox, turns, questions
        self.people = people
        self.pairing: Pairing | None = None

    async def receive(self, updates: Sequence[Update]) -> None:
        now = self._line.clock.now().timestamp()
        async with self._turns.intake:
            for update in updates:
                if not await self._used(update, now):
                    await self._line.store.publish(ROOT, UpdateIgnored(), stream=update.key)

    async def _used(self, update: Update, now: float) -> bool:
        match update.content:
            case ChatMoved() as moved:
                await self._line.move(moved)
            case Pressed() as pressed if role := await self.people.role(pressed.sender):
                return await self._questions.pressed(update.key, pressed, role)
            case Said(message=message) as said:
                role = await self.people.role(message.sender) or await self._paired(said, now)
                if role:
                    return await self._hear(
                        replace(said, message=message.but(role=role, received=now))
                    )
        return False

    async def _paired(self, said: Said, now: float) -> Role | None:
        user, command = said.message.sender, said.message.command
        if said.message.chat < 0:
            return None
        guess = command.argument if command and command.name == "start" else ""
        if not (guess and self.pairing and self.pairing.admits(user, guess, now)):
            logger.info("Ignored a stranger. An owner can admit them with /allow %s", user)
            return None
        if await self.people.has_owner():
            return None
        await self._line.store.publish(ROOT, RoleChanged(user=user, role="owner"))
        logger.info("Paired: user %s is the owner.", user)
        return "owner"

    async def _hear(self, said: Said) -> bool:
        line, message = self._line, said.message
        channel = line.channel(Place(message.chat, said.topic))
        if not message.addressed:
            mention = await line.store.do_inline(lambda: line.chats.last_mention(channel))
            message = message.but(since_mention=since_mention(mention, message))
        if not triggers(message):
            return False
        if said.edited:
            original = await self._known(message, message.number)
            if not (original and original.received and _reworded(original.received, message)):
                return False
            edit = Passage(tag="edited-message", text=message.text)
            message = message.but(text="", passages=(edit,), attachments=())
        elif said.reply:
            target = await self._target(channel, message, said.reply)
            if (
                target
                and target.question
                and await self._questions.replied(target.question, message)
            ):
                return True
            message = _replying(message, said.reply, target)
        if message.command and message.command.name == "start":
            message = message.but(text=",start")
        if await line.store.publish(channel, MessageReceived(message=message), stream=message.key):
            self._turns.add(channel, message)
        return True

    async def _target(self, channel: str, message: Incoming, reply: Reply) -> Known | None:
        known = await self._known(message, reply.number)
        if known is None and reply.sender == message.bot:
            # A quick reply can overtake the receipt of the message that it replies to.
            await self._outbox.settle(1, channel)
            known = await self._known(message, reply.number)
        return known

    async def _known(self, near: Incoming, number: int) -> Known | None:
        chats = self._line.chats
        return await self._line.store.do_inline(lambda: chats.message(near.bot, near.chat, number))


def _reworded(original: Incoming, edited: Incoming) -> bool:
    """Telegram also reports edits that change no word. An edited command is never obeyed."""
    before = {original.text, *(passage.text for passage in original.passages)}
    return bool(edited.text) and edited.text not in before and not edited.command


def _replying(message: Incoming, reply: Reply, target: Known | None) -> Incoming:
    run = target.run if target else ""
    if command := message.command:
        name, argument = command
        if name == "trace" and not argument:
            return message.but(text=f",trace {run}".strip())
        if name in ("allow", "remove") and not argument[:1].isdigit():
            return message.but(text=f",{name} {reply.sender} {argument}".strip())
        return message.but(parent=run)
    # The text of a whole run is read when the turn starts, and not copied here.
    copied = reply.quote.text and (reply.excerpt or not run)
    quotes = (reply.quote.but(run=run),) if copied else ()
    return message.but(parent=run, passages=message.passages + quotes)
