"""Long polling that confirms an update only after it is stored."""

import logging
import secrets
from collections.abc import Callable, Mapping

from tamago.application.telegram.line import Line, backoff
from tamago.application.telegram.ports import BotError
from tamago.application.telegram.reception import Reception
from tamago.domain.errors import StoreError
from tamago.domain.telegram.pairing import Pairing

FAILURES_TOLERATED = 3

PRIVACY_ADVICE = (
    "Privacy mode is on, so in groups Telegram hides follow-ups and may hide mentions. "
    "Turn it off with /setprivacy at @BotFather and add the bot again, or make it an admin."
)

logger = logging.getLogger(__name__)


class Poller:
    """`report` gets the poller's problem after each poll, or an empty text."""

    def __init__(
        self,
        line: Line,
        reception: Reception,
        menu: Mapping[str, str],
        report: Callable[[str], None],
    ) -> None:
        self._line, self._reception, self._menu, self._report = line, reception, menu, report
        self._offset: int | None = None
        self._introduced = False

    async def run(self) -> None:
        failures = 0
        while True:
            try:
                await self._poll(afresh=failures > 0)
                if failures > FAILURES_TOLERATED:
                    logger.info("Hearing Telegram again.")
                failures = 0
                self._report("")
            except (BotError, StoreError) as error:
                failures += 1
                if failures > FAILURES_TOLERATED:
                    logger.error("Unhealthy after %s failed polls. %s", failures, error)
                    self._report(str(error))
                else:
                    logger.warning("A poll failed. %s", error)
                asked = error.number if isinstance(error, BotError) else 0
                await self._line.clock.sleep(asked or backoff(failures))

    async def _poll(self, *, afresh: bool) -> None:
        line = self._line
        if not self._introduced:
            await self._introduce()
        elif afresh:
            await line.bot.drop_webhook()
        updates = await line.bot.poll(self._offset)
        await self._reception.receive(updates)
        if updates:
            self._offset = updates[-1].number + 1
        else:
            # A server that answers at once must not make this spin.
            await line.clock.sleep(0.05)

    async def _introduce(self) -> None:
        line = self._line
        me = await line.bot.identify()
        await line.bot.drop_webhook()
        line.spawn(line.bot.set_menu(self._menu))
        logger.info("Listening as @%s.", me.username)
        if not me.hears_groups:
            logger.warning(PRIVACY_ADVICE)
        if not await self._reception.people.has_owner():
            pairing = self._reception.pairing = Pairing(secrets.token_hex(12))
            link = f"https://t.me/{me.username}?start={pairing.code}"
            logger.warning("This bot has no owner. Open this link to become it: %s", link)
        self._introduced = True
        self._report("")
