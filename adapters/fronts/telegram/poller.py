"""Long polling that confirms an update only after it is stored."""

import asyncio
import logging
from contextlib import suppress

from tamago.adapters.fronts.telegram.bot import BotApi
from tamago.adapters.fronts.telegram.health import HealthFile
from tamago.adapters.fronts.telegram.updates import Reader
from tamago.application.chat.commands import Commands
from tamago.application.chat.front import FrontError, Receiver
from tamago.application.services import backoff
from tamago.domain.errors import StoreError

FAILURES_TOLERATED = 3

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
        self._reader: Reader | None = None
        self._introduced = asyncio.Event()

    async def run(self) -> None:
        await asyncio.gather(self._set_menu(), self._keep_polling())

    async def _keep_polling(self) -> None:
        failures = 0
        while True:
            try:
                await self._poll(afresh=failures > 0)
                if failures > FAILURES_TOLERATED:
                    logger.info("Hearing Telegram again.")
                failures = 0
                self._health.report("")
            except (FrontError, StoreError) as error:
                failures += 1
                if failures > FAILURES_TOLERATED:
                    logger.error("Unhealthy after %s failed polls. %s", failures, error)
                    self._health.report(str(error))
                else:
                    logger.warning("A poll failed. %s", error)
                asked = error.retry_after if isinstance(error, FrontError) else 0
                await self._reception.clock.sleep(asked or backoff(failures))

    async def _poll(self, *, afresh: bool) -> None:
        if afresh or self._reader is None:
            # If a webhook stays, the poll says so.
            with suppress(FrontError):
                await self._api.call("deleteWebhook", 3)
        reader = self._reader = self._reader or await self._introduce()
        raws = await self._api.poll(self._offset)
        await self._reception.receive([reader.update(raw) for raw in raws])
        if raws:
            self._offset = raws[-1]["update_id"] + 1
        else:
            # A server that answers at once must not make this spin.
            await self._reception.clock.sleep(0.05)

    async def _introduce(self) -> Reader:
        me = await self._api.identify()
        logger.info("Listening as @%s.", me.username)
        if not me.hears_groups:
            logger.warning(PRIVACY_ADVICE)
        if code := await self._reception.pairing_code():
            link = f"https://t.me/{me.username}?start={code}"
            logger.warning("This bot has no owner. Open this link to become it: %s", link)
        self._health.report("")
        self._introduced.set()
        return Reader(self._api.id, me, self._commands.table)

    async def _set_menu(self) -> None:
        await self._introduced.wait()
        table = self._commands.table.values()
        menu = [{"command": each.name, "description": each.summary[:256]} for each in table]
        with suppress(FrontError):
            await self._api.call("setMyCommands", commands=menu)
