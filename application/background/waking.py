"""Watches for jobs that end, and gives a turn to those whose chat is a terminal's.

A front that `serve` runs finds the message in the inbox itself. In any other channel it waits
as a line that a closed chat left, so the next chat or `resume` answers it unless one of these does.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tamago.application.background.jobs import BackgroundJobs
from tamago.application.chat.chats import Chats
from tamago.application.chat.gateway import Gateway
from tamago.application.engine.runner import NOBODY
from tamago.domain.errors import TamagoError

POLL_SECONDS = 1

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Waking:
    jobs: BackgroundJobs
    chats: Chats

    async def in_open_chat(self, gateway: Gateway, channel: str) -> None:
        """Puts the ends of a channel's jobs in the inbox of the chat that is open there."""
        gateway.holder.claim(attending(channel))
        await self.jobs.notice_endings(channel)
        for _, message in await gateway.holder.adopt_job_ends(channel):
            gateway.inbox.add(channel, message)

    async def unattended(self) -> None:
        """Answers where no chat is open. The next chat there shows the reply, as a schedule's."""
        await self.jobs.notice_endings()
        waiting = await self.chats.store.do_inline(self.chats.inbox.waiting)
        for channel in {
            each.channel for each in waiting if each.message.job and each.message.holder
        }:
            holder = self.chats.recovery.holder()
            try:
                if holder.claim(attending(channel)):
                    for _, message in await holder.adopt_job_ends(channel):
                        turn = self.chats.start_turn(None, channel, [message], NOBODY, deliver=True)
                        await turn.run.save()
            finally:
                await holder.release()


async def every_second(*checks: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            for check in checks:
                await check()
        except (TamagoError, OSError) as error:
            logger.error("Could not check the background jobs: %s", error)
        await asyncio.sleep(POLL_SECONDS)


def attending(channel: str) -> str:
    """The name of the lock that an open chat holds on its channel's jobs."""
    return f"job ends of {channel}"
