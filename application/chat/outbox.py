"""Delivers what each chat is owed, in order, at least once, and marks what may be a repeat."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from tamago.application.chat.front import Fault, FrontError, Outgoing, Reply
from tamago.application.chat.questions import LABELS, buttons, for_whom, how_to_answer
from tamago.application.chat.sender import Sender
from tamago.application.chat.views import Delivery, OutboxView
from tamago.application.edges import Edges
from tamago.application.engine.store import Store
from tamago.application.services import backoff
from tamago.domain.agent.model import AskModel, ModelAnswered
from tamago.domain.agent.outages import OutageAnnounced
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.commands import user_command
from tamago.domain.chat.events import MessageSent, SendAbandoned, SendBegun
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.chat.message_turn import reply_target
from tamago.domain.chat.silence import same_words
from tamago.domain.chat.styled import Styled, split, verbatim
from tamago.domain.engine.events import RunEnded
from tamago.domain.history.edges import Delivered, Edge
from tamago.domain.redaction import Redactor
from tamago.domain.text import exact
from tamago.domain.tools import CallTool

REPEAT = "\n\n(This may be a repeat: the first try was not confirmed.)"

PREVIEW_ATTEMPTS = 4
DELETE_PATIENCE = 1

logger = logging.getLogger(__name__)


class Outbox:
    """Runs one courier for each channel that is owed something and that this process `leads`."""

    def __init__(
        self,
        store: Store,
        view: OutboxView,
        sender: Sender,
        leads: Callable[[str], bool],
        edges: Edges,
        redactor: Redactor,
    ) -> None:
        self._edges, self._redactor = edges, redactor
        self._store, self._view, self._sender, self._leads = store, view, sender, leads
        self._front, self._limits = sender.front, sender.front.limits
        self._couriers: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()

    def wake(self, channel: str) -> None:
        if self._leads(channel):
            self._woken.add(channel)
            if channel not in self._couriers:
                self._couriers[channel] = self._sender.spawn(self._drain(channel))

    async def sweep(self) -> None:
        """Finds what an earlier or another process left to deliver."""
        for channel in await self._store.do_inline(self._view.owed):
            self.wake(channel)

    async def settle(self, seconds: float, channel: str | None = None) -> None:
        """Gives the deliveries under way some time to end."""
        if tasks := [task for name, task in self._couriers.items() if channel in (None, name)]:
            await asyncio.wait(tasks, timeout=seconds)

    async def text(self, item: Delivery) -> Styled:
        """An item as the chat sees it. Each kind of outgoing message has its case here."""
        match item.content:
            case AskPerson(question=question, choices=choices) as asked:
                question = for_whom(item.started) + question
                text = Styled(exact(question)) if choices else self._front.render(question)
                return text.then(how_to_answer(asked, self._limits))
            case Remarked(text=remark):
                return self._front.render(remark)
            case LoopEnded(text=line) | OutageAnnounced(text=line):
                return Styled(line)
            case RunEnded(status="finished") as ended:
                output = self._redactor.revealed(item.run, ended.unsent or "")
                shell = await self._from_shell(item)
                return verbatim(output) if shell else self._front.render(output)
            case RunEnded(status="limited") as ended if await self._wrapped_up(item, ended):
                return self._front.render(ended.unsent or "")
            case RunEnded() as ended:
                return Styled(ended.unsent or "")
        return Styled("(This was forgotten.)")

    async def show_answer(self, item: Delivery, id_: str, choice: str, key: str = "") -> None:
        """Writes the decision under an approval, in the message `id_` that asked for it.

        That is the part which was sent with `key`, or else the last.
        """
        parts = await self._parts(item)
        keyed = {part_key(item.key, number): part for number, part in enumerate(parts, 1)}
        text = keyed.get(key, parts[-1]).then(f"\n\nAnswered: {LABELS.get(choice, choice)}")
        await self._sender.wait_for_turn(item.channel)
        await self._change(item.channel, lambda at: self._front.edit(at, id_, text))

    async def item_sent_as(self, key: str) -> Delivery | None:
        """Gives the item that a message is a part of, if it is still owed or an open question."""
        return await self._store.do_inline(lambda: self._view.item(key.rpartition("/")[0]))

    async def question_quoted(self, channel: str, reply: Reply) -> Delivery | None:
        """Knows a question by its words, since a send that was cut off never tells its id."""
        if not (words := reply.quote.text.removesuffix(REPEAT).strip()):
            return None
        for item in await self._store.do_inline(lambda: self._view.questions_in(channel)):
            # A question whose sending has not begun cannot be what the reply quotes.
            for part in await self._parts(item) if item.unsure or item.sent else ():
                for text in (part.text, part.plain(self._limits.length).text):
                    if same_words(words, text) or (reply.excerpt and words in text):
                        return item
        return None

    async def _parts(self, item: Delivery) -> list[Styled]:
        parts = split(await self.text(item), self._limits.length, self._limits.spans)
        return parts or [Styled("(no output)")]

    async def _drain(self, channel: str) -> None:
        next_item = partial(self._view.next_in, channel, questions=not self._limits.attended)
        try:
            async with self._sender.order[channel]:
                while channel in self._woken:
                    self._woken.remove(channel)
                    while item := await self._store.do_inline(next_item):
                        await self._deliver(item)
        finally:
            del self._couriers[channel]

    async def _deliver(self, item: Delivery) -> None:
        if item.preview_key:
            item = await self._with_preview(item)
        if isinstance(item.content, RunEnded) and item.content.unsent is None:
            await self._close_in_silence(item)
            return
        parts = await self._parts(item)
        try:
            for part in range(min(item.sent + 1, len(parts)), len(parts) + 1):
                last = part == len(parts)
                target = reply_target(item.started) if part == 1 else ""
                message = Outgoing(
                    part_key(item.key, part),
                    parts[part - 1],
                    target,
                    quiet=isinstance(item.content, LoopEnded),
                )
                if last and isinstance(item.content, AskPerson):
                    keys = buttons(item.key, item.content) if self._limits.buttons else None
                    message = replace(message, buttons=keys, invites_reply=True)
                with self._edges.collecting() as tries:
                    id_ = await self._put(item, message)
                self._edges.keep(item.channel, item.run, message.key, [_got(item, message, tries)])
                sent = MessageSent(run=item.run, id=id_, item=item.key, part=part, last=last)
                await self._sender.record(item.channel, sent)
                item = replace(item, preview="", unsure=False)
        except FrontError as error:
            logger.error("A message for %s is refused for good: %s", item.channel, error)
            await self._store.publish(item.channel, SendAbandoned(item=item.key, reason=str(error)))

    async def _with_preview(self, item: Delivery) -> Delivery:
        """Learns the id of a preview whose send was cut off, which would else stay in the chat."""
        again = Outgoing(item.preview_key, Styled("…"), reply_target(item.started))
        try:
            id_ = await self._send(item, again)
        except FrontError:
            return item
        await self._sender.record(item.channel, MessageSent(run=item.run, id=id_, item=item.run))
        return replace(item, preview=id_)

    async def _close_in_silence(self, item: Delivery) -> None:
        if preview := item.preview:
            await self._change(item.channel, lambda at: self._front.delete(at, preview))
        await self._store.publish(item.channel, MessageSent(run=item.run, item=item.key, last=True))

    async def _from_shell(self, item: Delivery) -> bool:
        """Tells whether a result is the output of the user's own command, to be shown as is."""
        if not (item.started and user_command(item.started.input)):
            return False
        entries = await self._store.do_inline(lambda: self._store.log.stream(item.run))
        kinds = {type(entry.event) for entry in entries}
        return CallTool in kinds and AskModel not in kinds

    async def _wrapped_up(self, item: Delivery, ended: RunEnded) -> bool:
        """Tells whether a turn ends with the model's own Markdown, and not a list of commands."""
        entries = await self._store.do(lambda: self._store.log.stream(item.run))
        answers = (e.event for e in reversed(entries) if isinstance(e.event, ModelAnswered))
        reply = next((each.answer.message.text.strip() for each in answers), "")
        return bool(reply) and ended.output.lstrip().startswith(reply)

    async def _put(self, item: Delivery, message: Outgoing) -> str:
        """Puts a message in the chat, and gives its id.

        A result is edited into its preview. What must notify the user is sent anew, and the preview
        is deleted.
        """
        front, channel, preview = self._front, item.channel, item.preview
        replaces = item.key == item.run or (self._limits.tombstones and not message.invites_reply)
        if preview and replaces and not self._sender.drafts_in(channel):
            await self._sender.wait_for_turn(channel)
            # An idempotent front promises no repeat, so it may not give up an edit that may stand.
            faults = await self._change(
                channel,
                lambda at: front.edit(at, preview, message.text),
                patient=self._limits.idempotent,
            )
            if not faults:
                return preview
            item = replace(item, unsure=item.unsure or "unknown" in faults)
        if preview:
            # Trouble with deleting a preview must not hold up what replaces it.
            deleting = self._change(channel, lambda at: front.delete(at, preview))
            await asyncio.wait([self._sender.spawn(deleting)], timeout=DELETE_PATIENCE)
        return await self._send(item, message)

    async def _change(
        self, channel: str, call: Callable[[str], Awaitable[None]], *, patient: bool = False
    ) -> list[Fault]:
        """Edits or deletes a preview. Gives the faults met, or none if it worked in the end."""
        faults: list[Fault] = []
        while (failures := len(faults) - faults.count("limited")) < PREVIEW_ATTEMPTS or patient:
            if faults:
                await self._store.clock.sleep(backoff(failures))
                await self._sender.wait_for_turn(channel)
            try:
                await self._sender.call(channel, call)
                return []
            except FrontError as error:
                faults.append(error.fault)
                waits = patient and error.fault == "denied"
                if not (waits or error.fault in ("limited", "unsent", "unknown")):
                    break
        return faults

    async def _send(self, item: Delivery, message: Outgoing) -> str:
        """Sends until it works. A rejected part is tried without formatting, then unthreaded."""
        front, unsure, begun = self._front, item.unsure, self._limits.idempotent
        failures = rejections = 0

        async def attempt(address: str) -> str:
            text = message.text.plain(self._limits.length) if rejections else message.text
            text = text.then(REPEAT if unsure and not self._limits.idempotent else "")
            to = front.chat_of(address) if rejections > 1 else address
            return await front.send(to, replace(message, text=text))

        while True:
            await self._sender.wait_for_turn(item.channel)
            if failures and message.invites_reply and await self._is_settled(item):
                return ""
            begun = begun or await self._store.publish(item.channel, SendBegun(item=item.key))
            try:
                return await self._sender.call(item.channel, attempt)
            except FrontError as error:
                rejections += error.fault == "rejected"
                if error.fault == "forbidden" or rejections > 2:
                    raise
                unsure |= error.fault == "unknown"
                logger.warning("Will try %s again: %s", item.channel, error)
                if error.fault in ("unsent", "unknown", "denied"):
                    failures += 1
                    await self._store.clock.sleep(backoff(failures))

    async def _is_settled(self, question: Delivery) -> bool:
        """Tells whether a question needs no more tries, as when an earlier one was answered."""
        now = await self._store.do_inline(lambda: self._view.item(question.key))
        return now is None or now.answer is not None


def part_key(item: str, part: int) -> str:
    """Gives the `Outgoing.key` of an item's part. The first is 1."""
    return f"{item}/{part}"


def _got(item: Delivery, message: Outgoing, tries: list[Edge]) -> Edge:
    """What the chat got: the last try that the front noticed, or else what it was handed."""
    if tries:
        got = tries[-1].but(reworded=item.unsure or tries[0] != tries[-1])
    else:
        got = Delivered(body=(message.text.text,), styles=json.dumps(message.text.spans))
    return got.but(reply_to=message.reply_to, buttons=tuple(message.buttons or ()))
