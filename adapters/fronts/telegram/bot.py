"""The Bot API, through python-telegram-bot. Its own poller is not used: it confirms too early."""

import asyncio
import json
import logging
import warnings
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

import telegram
from telegram import error as errors
from telegram.warnings import PTBUserWarning

from tamago.adapters.fronts.telegram.http import Http, Unsent
from tamago.adapters.fronts.telegram.updates import Reader
from tamago.application.telegram.ports import BotError, Extras, Fault, Identity, Pressed, Update
from tamago.domain.redaction import Redactor
from tamago.domain.telegram.places import Place
from tamago.domain.telegram.styled import Span, Styled, units
from tamago.domain.text import brief

BRIEF, EDIT, PATIENT, TRANSFER = 3, 10, 30, 180
"""Seconds for a call that a reply can do without, an edit, a call that it needs, and a file."""

HINTS_AT_ONCE = 16
"""Typing and drafts past this are dropped, so that they never crowd out replies."""

LARGEST_PHOTO = 10_000_000
_PICTURES = (".jpg", ".jpeg", ".png", ".webp")
_UPDATES = ["message", "edited_message", "callback_query"]


class HttpBot:
    def __init__(
        self,
        token: str,
        base: str,
        poll_timeout: int,
        redactor: Redactor,
        commands: Collection[str],
    ) -> None:
        number, _, self._secret = token.partition(":")
        self.id = int(number)
        self._base = base.rstrip("/")
        self._poll_timeout = poll_timeout
        self._redactor = redactor
        self._reader = Reader(self.id, Identity(self.id, "", False), commands)
        self._hints = asyncio.Semaphore(HINTS_AT_ONCE)
        self._http = Http(self._base)
        self._api = telegram.Bot(
            token, f"{self._base}/bot", request=self._http, get_updates_request=self._http
        )
        self._files = f"{self._base}/file/bot{token}"
        # Raw calls are deliberate: the typed ones fail a whole batch for one odd update.
        warnings.filterwarnings("ignore", "Please use 'Bot", PTBUserWarning)
        warnings.filterwarnings("ignore", ".*`retry_after`", PTBUserWarning)
        # It would log a traceback for every error page, and raise the error as well.
        logging.getLogger("telegram").setLevel(logging.CRITICAL)

    async def identify(self) -> Identity:
        me = await self._call("getMe", PATIENT)
        identity = Identity(me["id"], me["username"], me.get("can_read_all_group_messages", False))
        self._reader = replace(self._reader, me=identity)
        return identity

    async def drop_webhook(self) -> None:
        with suppress(BotError):
            await self._call("deleteWebhook", BRIEF)

    async def set_menu(self, menu: Mapping[str, str]) -> None:
        commands = [{"command": name, "description": text[:256]} for name, text in menu.items()]
        await self._call("setMyCommands", PATIENT, commands=commands)

    async def poll(self, offset: int | None) -> Sequence[Update]:
        wait = self._poll_timeout
        raws = await self._call(
            "getUpdates", wait * 4 / 3, offset=offset, timeout=wait, allowed_updates=_UPDATES
        )
        clean = json.loads(self._redactor.text(json.dumps(raws, ensure_ascii=False)))
        return [self._reader.update(raw) for raw in clean]

    async def send(self, place: Place, text: Styled, extras: Extras) -> int:
        fields = _where(place) | _what(text) | _NO_PREVIEW
        if extras.reply_to:
            reply = {"message_id": extras.reply_to, "allow_sending_without_reply": True}
            fields["reply_parameters"] = reply
        if extras.buttons:
            keys = [
                {"text": label, "callback_data": data} for label, data in extras.buttons.items()
            ]
            rows = [keys[start : start + 2] for start in range(0, len(keys), 2)]
            fields["reply_markup"] = {"inline_keyboard": rows}
        elif extras.invites_reply:
            fields["reply_markup"] = {"force_reply": True}
        return int((await self._call("sendMessage", PATIENT, **fields))["message_id"])

    async def edit(self, chat: int, number: int, text: Styled) -> None:
        fields = _what(text) | _NO_PREVIEW
        try:
            await self._call("editMessageText", EDIT, chat_id=chat, message_id=number, **fields)
        except BotError as error:
            if "message is not modified" not in str(error).lower():
                raise

    async def delete(self, chat: int, number: int) -> None:
        await self._call("deleteMessage", BRIEF, chat_id=chat, message_id=number)

    async def draft(self, place: Place, number: int, text: Styled) -> None:
        await self._hint("sendMessageDraft", draft_id=number, **_where(place), **_what(text))

    async def typing(self, place: Place) -> None:
        await self._hint("sendChatAction", action="typing", **_where(place))

    async def acknowledge(self, pressed: Pressed, text: str, *, close: bool) -> None:
        with suppress(BotError):
            await self._call(
                "answerCallbackQuery", BRIEF, callback_query_id=pressed.query, text=text
            )
        if close:
            message = {"chat_id": pressed.chat, "message_id": pressed.number}
            await self._call("editMessageReplyMarkup", BRIEF, **message)

    async def upload(self, place: Place, name: str, data: bytes, caption: str) -> int:
        fields = _where(place) | {"caption": caption or None}
        file = telegram.InputFile(data, filename=name)
        if name.lower().endswith(_PICTURES) and len(data) <= LARGEST_PHOTO:
            try:
                sent = await self._call("sendPhoto", TRANSFER, photo=file, **fields)
                return int(sent["message_id"])
            except BotError as error:
                # Telegram refuses photos of odd proportions, but takes them as documents.
                if error.fault != "rejected":
                    raise
        sent = await self._call("sendDocument", TRANSFER, document=file, **fields)
        return int(sent["message_id"])

    async def download(self, file_id: str) -> bytes:
        path = (await self._call("getFile", PATIENT, file_id=file_id))["file_path"]
        async with self._translated(TRANSFER):
            return await self._http.retrieve(f"{self._files}/{path}")

    async def close(self) -> None:
        await self._http.shutdown()

    async def _hint(self, method: str, **fields: Any) -> None:
        if self._hints.locked():
            raise BotError("unsent", f"Too busy for {method}.")
        async with self._hints:
            await self._call(method, BRIEF, **fields)

    async def _call(self, method: str, seconds: float, **fields: Any) -> Any:
        async with self._translated(seconds):
            return await self._api.do_api_request(method, fields)

    @asynccontextmanager
    async def _translated(self, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise BotError("unknown", f"Telegram did not answer within {seconds:.0f} s.") from None
        except errors.TelegramError as error:
            raise _fault(error, self._secret) from None


_NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}
"""Telegram would fetch any URL that a model was tricked into writing, with whatever it holds."""


def _fault(error: errors.TelegramError, secret: str) -> BotError:
    text = brief(error.message.replace(secret, "…"), 200)
    match error:
        case errors.RetryAfter(retry_after=wait):
            return BotError(
                "limited", text, wait if isinstance(wait, int) else wait.total_seconds()
            )
        case errors.ChatMigrated():
            return BotError("moved", text, error.new_chat_id)
        case errors.InvalidToken() if "unauthorized" in str(error.__cause__ or error).lower():
            return BotError("denied", "Telegram rejected the token. Check TAMAGO_TELEGRAM_TOKEN.")
        case errors.InvalidToken():
            return BotError("denied", "Not found. Check the token and TAMAGO_TELEGRAM_API_BASE.")
        case errors.Conflict():
            return BotError("unsent", f"Another program is receiving this bot's updates: {text}")
        case errors.Forbidden():
            return BotError("forbidden", text)
        case errors.BadRequest():
            return BotError("rejected", text)
    fault: Fault = "unsent" if isinstance(error, Unsent) else "unknown"
    return BotError(fault, f"Cannot reach Telegram: {text}")


def _where(place: Place) -> dict[str, Any]:
    return {"chat_id": place.chat, "message_thread_id": place.topic or None}


def _what(styled: Styled) -> dict[str, Any]:
    entities = [_entity(styled.text, span) for span in styled.spans]
    return {"text": styled.text, "entities": entities or None}


def _entity(text: str, span: Span) -> dict[str, Any]:
    extent = {"offset": units(text[: span.start]), "length": units(text[span.start : span.end])}
    detail = {"url" if span.style == "text_link" else "language": span.detail}
    return {"type": span.style, **extent, **(detail if span.detail else {})}
