"""Keeps the work of a daemon going through failures."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from tamago.domain.errors import Failed, TamagoError

LONGEST_BACKOFF = 30.0
PRUNE_SECONDS = 3600

logger = logging.getLogger(__name__)


def backoff(failures: int) -> float:
    return float(min(0.25 * 2 ** min(failures, 10), LONGEST_BACKOFF))


async def keep_running(service: Callable[[], Awaitable[None]]) -> None:
    """Starts a service again whenever it fails."""
    failures = 0
    while True:
        began = time.monotonic()
        try:
            return await service()
        except Exception as error:
            failures = failures + 1 if time.monotonic() - began < 60 else 1
            cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            trace = None if isinstance(cause, TamagoError) else cause
            logger.error("A service failed and will start again: %s", cause, exc_info=trace)
        await asyncio.sleep(backoff(failures + 1))


async def keep_pruned(prune: Callable[[], None], *, at_start: bool = True) -> None:
    """Holds what is kept beside the log to its age limit, even if no turn uses it."""
    if not at_start:
        await asyncio.sleep(PRUNE_SECONDS)
    while True:
        try:
            await asyncio.to_thread(prune)
        except Failed as error:
            logger.warning("%s", error)
        await asyncio.sleep(PRUNE_SECONDS)
