"""Telegram as a front. Its library is loaded only when the Bot API is first called."""

import json
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tamago.adapters.fronts.health import HealthFile
from tamago.adapters.fronts.telegram import addresses
from tamago.adapters.fronts.telegram.addresses import Address, message_number, parsed
from tamago.application.chat.commands import Commands
from tamago.application.chat.front import Front, FrontError, Limits, Outgoing, Pressed, Receiver
from tamago.application.chat.people import People
from tamago.application.edges import collector
from tamago.application.upkeep.checks import Finding
from tamago.domain.chat.styled import Span, Styled, units
from tamago.domain.errors import UsageError
from tamago.domain.history.edges import Delivered

if TYPE_CHECKING:
    from tamago.adapters.fronts.telegram.bot import BotApi

BRIEF, EDIT = 3, 10
"""Seconds for a call that a reply can do without, and for an edit."""

_NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}
"""Telegram would fetch any URL that a model was tricked into writing, with whatever it holds."""


class TelegramFront(Front):
    name = addresses.NAME
    owners_setting = "TAMAGO_TELEGRAM_ALLOW_USERS"
    limits = Limits(
        length=4000,
        spans=100,
        upload=50_000_000,
        chat_rate=(1, 1.0),
        group_rate=(20, 60.0),
        overall_rate=(30, 1.0),
        buttons=True,
        drafts=True,
        edits=True,
    )

    def __init__(
        self,
        connect: Callable[[], "BotApi"],
        owners: Callable[[], Collection[int]],
        commands: Commands,
        health: HealthFile,
    ) -> None:
        self._owners = owners
        self._connect, self._commands, self.health = connect, commands, health

    @cached_property
    def api(self) -> "BotApi":
        return self._connect()

    @cached_property
    def owners(self) -> Collection[str]:
        return [addresses.user(number) for number in self._owners()]

    async def listen(self, reception: Receiver) -> None:
        api = self.api  # First, since connecting imports the library without its unused parts.
        from tamago.adapters.fronts.telegram.poller import Poller

        await Poller(api, reception, self._commands, self.health).run()

    async def check(self, people: People) -> list[Finding]:
        try:
            me = await self.api.identify()
        except (FrontError, UsageError) as error:
            return [Finding("Telegram", "error", str(error))]
        from tamago.adapters.fronts.telegram.poller import PRIVACY_ADVICE

        advice = "" if me.hears_groups else PRIVACY_ADVICE
        return self.health.findings(f"@{me.username}", advice, await people.has_owner(self))

    def serves(self, channel: str) -> bool:
        return parsed(channel).chat != 0

    def is_group(self, address: str) -> bool:
        return parsed(address).chat < 0

    def chat_of(self, address: str) -> str:
        return address.partition("/topic/")[0]

    def user_id(self, typed: str) -> str | None:
        fits = typed.isascii() and typed.isdigit() and len(typed) < 19
        return addresses.user(int(typed)) if fits else None

    def private_chats(self, user: str) -> list[str]:
        return [str(Address(int(user.partition(":")[2])))]

    async def invitation(self, code: str) -> str:
        return f"https://t.me/{(await self.api.identify()).username}?start={code}"

    def render(self, markdown: str) -> Styled:
        from tamago.adapters.fronts.markdown import render

        return render(markdown)

    async def send(self, address: str, message: Outgoing) -> str:
        fields = _where(address) | _what(message.text) | _NO_PREVIEW
        if message.reply_to:
            target = {"message_id": message_number(message.reply_to)}
            fields["reply_parameters"] = target | {"allow_sending_without_reply": True}
        if message.buttons:
            keys = [{"text": text, "callback_data": data} for text, data in message.buttons.items()]
            rows = [keys[start : start + 2] for start in range(0, len(keys), 2)]
            fields["reply_markup"] = {"inline_keyboard": rows}
        elif message.invites_reply:
            fields["reply_markup"] = {"force_reply": True}
        fields["disable_notification"] = message.quiet or None
        return self._id(address, await self.api.call("sendMessage", **fields))

    async def edit(self, address: str, id_: str, text: Styled) -> None:
        fields = _which(address, id_) | _what(text) | _NO_PREVIEW
        try:
            await self.api.call("editMessageText", EDIT, **fields)
        except FrontError as error:
            if "message is not modified" not in str(error).lower():
                raise

    async def delete(self, address: str, id_: str) -> None:
        await self.api.call("deleteMessage", BRIEF, **_which(address, id_))

    async def draft(self, address: str, run: str, text: Styled) -> None:
        # Without a stop button, a draft takes the send button away on Android.
        draft = {"draft_id": zlib.crc32(run.encode()) % 2**31 or 1, "can_stop": True}
        await self.api.hint("sendMessageDraft", BRIEF, **draft, **_where(address), **_what(text))

    async def typing(self, address: str) -> None:
        await self.api.hint("sendChatAction", BRIEF, action="typing", **_where(address))

    async def acknowledge(self, pressed: Pressed, text: str, *, close: bool) -> None:
        with suppress(FrontError):
            answer = {"callback_query_id": pressed.token, "text": text}
            await self.api.call("answerCallbackQuery", BRIEF, **answer)
        if close:
            which = _which(pressed.address, pressed.id)
            await self.api.call("editMessageReplyMarkup", BRIEF, **which)

    async def upload(self, address: str, name: str, data: bytes, caption: str) -> str:
        sent = await self.api.upload(name, data, caption=caption or None, **_where(address))
        return self._id(address, sent)

    async def download(self, file_id: str) -> bytes:
        return await self.api.download(file_id)

    def _id(self, address: str, sent: dict[str, int]) -> str:
        return addresses.message_id(self.api.id, parsed(address).chat, sent["message_id"])


def _where(address: str) -> dict[str, Any]:
    chat, topic = parsed(address)
    return {"chat_id": chat, "message_thread_id": topic or None}


def _which(address: str, id_: str) -> dict[str, Any]:
    return {"chat_id": parsed(address).chat, "message_id": message_number(id_)}


def _what(styled: Styled) -> dict[str, Any]:
    entities = [_entity(styled.text, span) for span in styled.spans]
    if (noticed := collector()) is not None:
        noticed.append(Delivered(body=(styled.text,), styles=json.dumps(entities)))
    return {"text": styled.text, "entities": entities or None}


def _entity(text: str, span: Span) -> dict[str, Any]:
    extent = {"offset": units(text[: span.start]), "length": units(text[span.start : span.end])}
    detail = {"url" if span.style == "text_link" else "language": span.detail}
    return {"type": span.style, **extent, **(detail if span.detail else {})}
