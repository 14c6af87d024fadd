"""Decides what each update means, and stores it. Only then may its front confirm it."""

import logging
import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace

from tamago.application.chat.chats import Chats
from tamago.application.chat.front import Pressed, Reacted, Reply, Said, Update
from tamago.application.chat.inbox import Inbox
from tamago.application.chat.outbox import Outbox
from tamago.application.chat.questions import buttons, may_answer
from tamago.application.chat.sender import Sender
from tamago.application.chat.views import Delivery, KnownMessage
from tamago.application.engine.runner import check_length
from tamago.domain.agent.questions import AskPerson, understood
from tamago.domain.chat.batching import since_mention, triggers
from tamago.domain.chat.events import (
    ChatMoved,
    GroupMessageHeard,
    MessageReceived,
    RoleChanged,
    UpdateIgnored,
)
from tamago.domain.chat.incoming import Incoming, Passage
from tamago.domain.chat.people import ROLES, Pairing, Role

logger = logging.getLogger(__name__)


class Reception:
    """Takes a front's updates: messages, button presses, pairing codes and moved chats."""

    def __init__(self, chats: Chats, sender: Sender, inbox: Inbox, outbox: Outbox) -> None:
        self._chats, self._sender, self._inbox, self._outbox = chats, sender, inbox, outbox
        self._store, self._front = chats.store, sender.front
        self.clock = self._store.clock
        self.commands: Collection[str] = chats.commands.table
        self._pairing: Pairing | None = None

    async def pairing_code(self) -> str | None:
        if await self._chats.people.has_owner(self._front):
            return None
        self._pairing = Pairing(secrets.token_hex(12))
        return self._pairing.code

    async def welcomes(self, user: str, *, to_pair: bool = False) -> bool:
        people = self._chats.people
        if (admitted := await people.role(user) is not None) or not to_pair:
            return admitted
        return not await people.has_owner(self._front) or await self._chats.invitations.any_open()

    async def receive(self, updates: Sequence[Update]) -> None:
        now = self.clock.now().timestamp()
        async with self._inbox.intake:
            for update in updates:
                if not await self._used(update, now):
                    await self._store.publish(self._front.name, UpdateIgnored(), stream=update.key)

    async def _used(self, update: Update, now: float) -> bool:
        """Acts on an update. Gives False if nothing was stored under its key."""
        people, redacted = self._chats.people, self._chats.redactor.value
        match update.content:
            case ChatMoved() as moved:
                await self._sender.move(moved)
            case Pressed() as pressed if role := await people.role(pressed.sender):
                return await self._press(update.key, pressed, role)
            case Reacted() as reacted if role := await people.role(reacted.sender):
                return await self._react(update.key, reacted, role)
            case Said(message=message, reply=reply) as said:
                if role := await people.role(message.sender) or await self._paired(message, now):
                    check_length(message.text)
                    message = redacted(message).but(key=update.key, role=role, received=now)
                    reply = reply and replace(reply, quote=redacted(reply.quote))
                    return await self._hear(replace(said, message=message, reply=reply))
        return False

    async def _paired(self, message: Incoming, now: float) -> Role | None:
        """Gives a stranger a role, if their message holds an invitation or the pairing code."""
        user, command, people = message.sender, message.command, self._chats.people
        if message.group:
            return None
        guess = command.argument if command and command.name == "start" else ""
        if guess and (role := await self._chats.invitations.admit(user, guess)):
            logger.info("User %s has accepted an invitation as %s.", people.shown(user), role)
            return role
        if not (guess and self._pairing and self._pairing.admits(user, guess, now)):
            shown = people.shown(user)
            logger.info("Ignored a stranger. An owner can admit them with ,allow %s", shown)
            return None
        if await people.has_owner(self._front):
            return None
        await self._store.publish(self._front.name, RoleChanged(user=user, role="owner"))
        await self._chats.persons.claim_host(user)
        logger.info("Paired: user %s is the owner.", people.shown(user))
        return "owner"

    async def _hear(self, said: Said) -> bool:
        """Stores a message for the inbox, or as an answer. Gives False if it is not heard."""
        message, channel = said.message, self._sender.channel(said.address)
        if not message.addressed:
            mention = await self._store.do_inline(lambda: self._chats.inbox.last_mention(channel))
            message = message.but(since_mention=since_mention(mention, message))
        if not triggers(message):
            return False
        target = None
        if said.edited:
            known = await self._known(message.id)
            if not (edit := _edited(known, message)) or await self._forgotten(message, known):
                return False
            message = edit
        elif said.reply:
            target = await self._target(channel, said.reply)
            if target and message.group and self._is_private(target):
                target = None  # It is from before the room was a group, and its run stays private.
            if target and target.question and await self._answers(channel, target, message):
                return True
            message = _replying(message, said.reply, target)
        if message.command and message.command.name == "start":
            # Neither the message nor its raw update may keep the pairing code.
            message, said = message.but(text=",start"), replace(said, arrival=None)
        await self._front.accept(said)
        received = MessageReceived(message=message)
        if await self._store.publish(channel, received, *said.beside, stream=message.key):
            self._keep_arrival(channel, said, message, target)
            self._inbox.add(channel, message)
        if message.group and message.id:
            await self._store.publish(
                self._front.name, GroupMessageHeard(), stream=self._heard(message)
            )
        return True

    def _is_private(self, known: KnownMessage) -> bool:
        return bool(known.channel) and not self._front.is_group(known.channel)

    async def _forgotten(self, message: Incoming, known: KnownMessage | None) -> bool:
        if known and known.received:
            return False
        return bool(await self._store.do(lambda: self._store.log.stream(self._heard(message))))

    def _heard(self, message: Incoming) -> str:
        return f"heard/{self._front.name}/{message.id}"

    def _keep_arrival(
        self, channel: str, said: Said, message: Incoming, target: KnownMessage | None
    ) -> None:
        if not (said.arrival and self._chats.edges.store):
            return
        reply, tags = said.reply, {passage.tag for passage in message.passages}
        if reply and reply.excerpt and "quoted" not in tags:
            return  # The log does not keep this excerpt, which may be a stranger's.
        quoting = bool(reply and not reply.excerpt and "quoted" in tags)
        arrival = said.arrival(quoting).but(
            at=round(message.received * 1000),
            address=said.address,
            sender=message.sender,
            corrected_id=message.id if "edited-message" in tags else "",
            replied_id=reply.id if reply else "",
            replied_run=target.run if target else "",
        )
        self._chats.edges.keep(channel, message.key, "", [arrival])

    async def _press(self, key: str, pressed: Pressed, role: Role) -> bool:
        """Answers an approval. The press's data comes from the user's client, unchecked."""
        item = await self._question(
            pressed.data.partition(":")[0], pressed.address, pressed.sender, role
        )
        text, choice = "Only an owner can answer this.", None
        if item and isinstance(asked := item.content, AskPerson):
            data = buttons(item.key, asked).values()
            if choice := dict(zip(data, asked.choices, strict=True)).get(pressed.data):
                await self._chats.questions.answer(item, choice, key)
                self._sender.spawn(self._outbox.show_answer(item, pressed.id, choice))
        if role != "guest":
            text = f"Answered: {choice}" if choice else "This is settled."
        self._sender.spawn(self._front.acknowledge(pressed, text, close=role != "guest"))
        return choice is not None

    async def _react(self, key: str, reacted: Reacted, role: Role) -> bool:
        """Answers an approval. A yes allows the call once."""
        known = await self._target(self._sender.channel(reacted.address), reacted.on)
        item = known and await self._question(known.question, reacted.address, reacted.sender, role)
        if not (item and isinstance(asked := item.content, AskPerson) and asked.choices):
            return False
        if choice := understood(asked, "y" if reacted.agrees else "n"):
            await self._chats.questions.answer(item, choice, key)
            self._sender.spawn(
                self._outbox.show_answer(item, reacted.on.id, choice, reacted.on.key)
            )
        return choice is not None

    async def _answers(self, channel: str, target: KnownMessage, message: Incoming) -> bool:
        """Takes a reply as the answer to a question, unless that question has buttons."""
        item = await self._question(target.question, channel, message.sender, message.role)
        if not (item and isinstance(asked := item.content, AskPerson)) or message.command:
            return False
        answer = understood(asked, message.text)
        if not answer or (asked.choices and self._front.limits.buttons):
            return False
        await self._chats.questions.answer(item, answer, message.key)
        return True

    async def _question(self, key: str, address: str, user: str, role: Role) -> Delivery | None:
        """The open question with this key, if it is this chat's and this role may answer it."""
        item = await self._store.do_inline(lambda: self._chats.outbox.item(key))
        here = item and self._sender.chat(item.channel) == self._sender.chat(address)
        # A front may deliver to another of the user's private chats, if the first is gone.
        chats = {*map(self._front.chat_of, (item.channel, address))} if item else set()
        here = here or chats <= {*self._front.private_chats(user)}
        return item if item and here and may_answer(item, role) else None

    async def _target(self, channel: str, reply: Reply) -> KnownMessage | None:
        """Finds the message that a reply or a reaction points at, even ahead of its receipt."""
        if reply.key:
            # The outbox first, since a message leaves it only once it has a receipt.
            item = await self._outbox.item_sent_as(reply.key)
            return _as_known(item) if item else await self._known(reply.id)
        if (known := await self._known(reply.id)) or not reply.own:
            return known
        await self._outbox.settle(1, channel)
        if known := await self._known(reply.id):
            return known
        item = await self._outbox.question_quoted(channel, reply)
        return _as_known(item) if item else None

    async def _known(self, id_: str) -> KnownMessage | None:
        return await self._store.do_inline(lambda: self._chats.inbox.message(id_))


def _as_known(item: Delivery) -> KnownMessage:
    question = item.key if isinstance(item.content, AskPerson) else ""
    return KnownMessage(item.run, question, channel=item.channel)


def _edited(original: KnownMessage | None, edited: Incoming) -> Incoming | None:
    """What an edit is heard as: a correction, a first mention, or nothing. Never a command."""
    if edited.command or not edited.text:
        return None
    if not (original and (before := original.received)):
        return edited if edited.group and edited.addressed else None
    if edited.text in (before.text, *(passage.text for passage in before.passages)):
        return None
    correction = Passage(tag="edited-message", text=edited.text)
    return edited.but(text="", passages=(correction,), attachments=())


def _replying(message: Incoming, reply: Reply, target: KnownMessage | None) -> Incoming:
    run = target.run if target else ""
    if command := message.command:
        name, argument = command
        if name == "trace" and not argument:
            return message.but(text=f",trace {run}".strip())
        if name in ("allow", "remove") and argument.strip().lower() in ("", *ROLES):
            return message.but(text=f",{name} {reply.sender} {argument}".strip())
        return message.but(parent=run)
    # The text of a whole run is read when the turn starts, and not copied here.
    copied = reply.quote.text and (reply.excerpt or not run)
    quotes = (reply.quote.but(run=run),) if copied else ()
    return message.but(parent=run, passages=message.passages + quotes)
