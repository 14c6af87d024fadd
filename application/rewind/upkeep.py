"""Keeps the snapshots' age limit in a process that stays up, even if no turn acts."""

import asyncio
import logging
from collections.abc import Callable

from tamago.application.rewind.ports import Snapshots
from tamago.domain.errors import Failed

INTERVAL = 3600

logger = logging.getLogger(__name__)


async def keep_pruned(snapshots: Callable[[], Snapshots]) -> None:
    while True:
        await asyncio.sleep(INTERVAL)
        try:
            await asyncio.to_thread(snapshots().prune)
        except Failed as error:
            logger.warning("%s", error)
