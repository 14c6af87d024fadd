"""The Bot API, through python-telegram-bot. Its own poller is not used: it confirms too early."""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import telegram
from telegram import error as errors
from telegram.request import BaseRequest
from telegram.warnings import PTBUserWarning

from tamago.adapters.fronts.telegram.addresses import Address
from tamago.adapters.fronts.telegram.http import Http, Unsent
from tamago.adapters.fronts.telegram.updates import Identity, Raw
from tamago.application.chat.front import Fault, FrontError
from tamago.domain.errors import Failed
from tamago.domain.text import brief

PATIENT, TRANSFER = 30, 180
"""Seconds for a call that a reply needs, and for a file."""

HINTS_AT_ONCE = 16
"""Typing and drafts past this are dropped, so that they never crowd out replies."""

LARGEST_PHOTO = 10_000_000
_PICTURES = (".jpg", ".jpeg", ".png", ".webp")
_UPDATES = ["message", "edited_message", "callback_query", "stopped_message_generation"]


class BotApi:
    """Calls the Bot API. Each method tries once, and raises FrontError with no token in it."""

    def __init__(
        self, token: str, base: str, poll_timeout: int, http: BaseRequest | None = None
    ) -> None:
        number, _, self._secret = token.partition(":")
        self.id = int(number)
        self._base = base.rstrip("/")
        self._poll_timeout = poll_timeout
        self._hints = asyncio.Semaphore(HINTS_AT_ONCE)
        self._http = http or Http(self._base)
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
        me = await self.call("getMe")
        return Identity(me["id"], me["username"], me.get("can_read_all_group_messages", False))

    async def poll(self, offset: int | None) -> list[Raw]:
        """Waits for updates. It confirms every update below `offset`, for good."""
        wait = self._poll_timeout
        asked = {"offset": offset, "timeout": wait, "allowed_updates": _UPDATES}
        return list(await self.call("getUpdates", wait * 4 / 3, **asked))

    async def upload(self, name: str, data: bytes, **fields: Any) -> Any:
        file = telegram.InputFile(data, filename=name)
        if name.lower().endswith(_PICTURES) and len(data) <= LARGEST_PHOTO:
            try:
                return await self.call("sendPhoto", TRANSFER, photo=file, **fields)
            except FrontError as error:
                # Telegram refuses photos of odd proportions, but takes them as documents.
                if error.fault != "rejected":
                    raise
        return await self.call("sendDocument", TRANSFER, document=file, **fields)

    async def download(self, file_id: str) -> bytes:
        try:
            path = (await self.call("getFile", file_id=file_id))["file_path"]
        except FrontError as error:
            if "too big" in str(error):
                raise Failed("Telegram gives bots only files of up to 20 MB.") from None
            raise
        async with self._translated(TRANSFER):
            return await self._http.retrieve(f"{self._files}/{path}")

    async def close(self) -> None:
        await self._http.shutdown()

    async def hint(self, method: str, seconds: float, **fields: Any) -> None:
        if self._hints.locked():
            raise FrontError("unsent", f"Too busy for {method}.")
        async with self._hints:
            await self.call(method, seconds, **fields)

    async def call(self, method: str, seconds: float = PATIENT, /, **fields: Any) -> Any:
        async with self._translated(seconds):
            return await self._api.do_api_request(method, fields)

    @asynccontextmanager
    async def _translated(self, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise FrontError(
                "unknown", f"Telegram did not answer within {seconds:.0f} s."
            ) from None
        except errors.TelegramError as error:
            raise _fault(error, self._secret) from None


def _fault(error: errors.TelegramError, secret: str) -> FrontError:
    text = brief(error.message.replace(secret, "…"), 200)
    match error:
        case errors.RetryAfter(retry_after=wait):
            return FrontError(
                "limited", text, wait if isinstance(wait, int) else wait.total_seconds()
            )
        case errors.ChatMigrated():
            return FrontError("moved", text, to=str(Address(error.new_chat_id)))
        case errors.InvalidToken() if "unauthorized" in str(error.__cause__ or error).lower():
            return FrontError("denied", "Telegram rejected the token. Check TAMAGO_TELEGRAM_TOKEN.")
        case errors.InvalidToken():
            return FrontError("denied", "Not found. Check the token and TAMAGO_TELEGRAM_API_BASE.")
        case errors.Conflict():
            return FrontError("unsent", f"Another program is receiving this bot's updates: {text}")
        case errors.Forbidden():
            return FrontError("forbidden", text)
        case errors.BadRequest():
            return FrontError("rejected", text)
    fault: Fault = "unsent" if isinstance(error, Unsent) else "unknown"
    return FrontError(fault, f"Cannot reach Telegram: {text}")
