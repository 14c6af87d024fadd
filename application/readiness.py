"""Loads what a process's first turn needs, in the time that a front waits for its message."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

logger = logging.getLogger(__name__)


class Readiness:
    """Takes its `steps` once, in the background. A turn that comes sooner loads what it needs."""

    def __init__(self) -> None:
        self.steps: list[Callable[[], Awaitable[object]]] = []
        self._task: asyncio.Task[None] | None = None

    def expect_turn(self) -> None:
        if self._task is None:
            self._task = asyncio.create_task(self._prepare())

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _prepare(self) -> None:
        for step in self.steps:
            try:
                await step()
            except Exception:
                # The turn meets the same fault, and tells its user.
                logger.debug("Could not get ready for the first turn.", exc_info=True)
