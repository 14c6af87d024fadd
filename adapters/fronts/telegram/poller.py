"""Long polling that confirms an update only after it is stored."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from tamago.adapters.fronts.health import HealthFile, Poll, keep_polling
from tamago.adapters.fronts.telegram.bot import BotApi
from tamago.adapters.fronts.telegram.updates import UpdateReader
from tamago.application.chat.commands import Commands
from tamago.application.chat.front import FrontError, Receiver

PRIVACY_ADVICE = (
    "Privacy mode is on, so in groups Telegram hides follow-ups and may hide mentions. "
    "Turn it off with /setprivacy at @BotFather and add the bot again, or make it an admin."
)

logger = logging.getLogger(__name__)


class Poller:
    def __init__(
        self, api: BotApi, reception: Receiver, commands: Commands, health: HealthFile
    ) -> None:
        self._api, self._reception, self._commands, self._health = api, reception, commands, health
        self._offset: int | None = None
        self._failed = False
        self._introduced = asyncio.Event()

    async def run(self) -> None:
        polling = keep_polling(self._introduce, self._health, self._reception.clock)
        await asyncio.gather(self._set_menu(), polling)

    async def _poll(self, reader: UpdateReader) -> None:
        if self._failed:
            await self._drop_webhook()
        self._failed = True
        raws = await self._api.poll(self._offset)
        await self._reception.receive([reader.update(raw) for raw in raws])
        self._failed = False
        if raws:
            self._offset = raws[-1]["update_id"] + 1
        else:
            # A server that answers at once must not make this spin.
            await self._reception.clock.sleep(0.05)

    async def _drop_webhook(self) -> None:
        # If a webhook stays, the poll says so.
        with suppress(FrontError):
            await self._api.call("deleteWebhook", 3)

    async def _introduce(self) -> Poll:
        await self._drop_webhook()
        me = await self._api.identify()
        logger.info("Listening as @%s.", me.username)
        if not me.hears_groups:
            logger.warning(PRIVACY_ADVICE)
        if code := await self._reception.pairing_code():
            link = f"https://t.me/{me.username}?start={code}"
            logger.warning("This bot has no owner. Open this link to become it: %s", link)
        self._introduced.set()
        return partial(self._poll, UpdateReader(self._api.id, me, self._commands.table))

    async def _set_menu(self) -> None:
        await self._introduced.wait()
        table = self._commands.table.values()
        menu = [{"command": each.name, "description": each.summary[:256]} for each in table]
        with suppress(FrontError):
            await self._api.call("setMyCommands", commands=menu)
