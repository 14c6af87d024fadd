"""Keeps a front polling, and its pulse in a file that another process can read cheaply."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from tamago.application.chat.front import FrontError
from tamago.application.ports import Clock
from tamago.application.services import backoff
from tamago.application.upkeep.checks import Finding
from tamago.domain.errors import StoreError

Poll = Callable[[], Awaitable[None]]

LONGEST_SILENCE = 120
FAILURES_TOLERATED = 3

logger = logging.getLogger(__name__)


class HealthFile:
    """Empty and fresh while the poller hears the service; otherwise it says what is wrong."""

    def __init__(self, database: Path, service: str) -> None:
        self.service = service
        self._path = database.resolve().with_name(f"{service.lower()}.health")

    def report(self, problem: str) -> None:
        # A file that cannot be written goes stale, which is the right report.
        with suppress(OSError):
            self._path.write_text(problem, "utf-8")

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)

    def problem(self) -> str:
        try:
            silence = time.time() - self._path.stat().st_mtime
            reported = self._path.read_text("utf-8")
        except FileNotFoundError:
            return f"Nothing is polling {self.service}. Start `tamago serve`."
        if silence > LONGEST_SILENCE:
            return f"The poller has not heard from {self.service} for {silence:.0f} s."
        return reported

    def findings(self, bot: str, advice: str, has_owner: bool) -> list[Finding]:
        """What `doctor` says of a bot whose token works."""
        unowned = "The bot has no owner. The log of `tamago serve` says how to become it."
        warnings = (self.problem(), advice, "" if has_owner else unowned)
        found = [Finding(self.service, "warning", text) for text in warnings if text]
        return [Finding(self.service, "ok", f"the token is {bot}'s"), *found]


async def keep_polling(
    begin: Callable[[], Awaitable[Poll]], health: HealthFile, clock: Clock
) -> None:
    """Polls for ever, and backs off after a failure. `begin` connects, and gives the poll."""
    failures, poll = 0, None
    try:
        while True:
            try:
                if poll is None:
                    poll = await begin()
                    health.report("")
                await poll()
                if failures > FAILURES_TOLERATED:
                    logger.info("Hearing %s again.", health.service)
                failures = 0
                health.report("")
            except (FrontError, StoreError) as error:
                failures += 1
                if failures > FAILURES_TOLERATED:
                    logger.error("Unhealthy after %s failed polls. %s", failures, error)
                    health.report(str(error))
                else:
                    logger.warning("A poll failed. %s", error)
                asked = error.retry_after if isinstance(error, FrontError) else 0
                await clock.sleep(asked or backoff(failures))
    finally:
        health.clear()
