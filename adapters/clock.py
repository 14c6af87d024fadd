"""The system's time and zone, and ids that sort by time."""

import asyncio
import secrets
from datetime import UTC, datetime, tzinfo

from tzlocal import get_localzone

from tamago.domain.engine.events import milliseconds
from tamago.domain.errors import UsageError

_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


def host_zone() -> tzinfo:
    try:
        return get_localzone()
    except (KeyError, ValueError):
        raise UsageError(
            "The host's time zone, from TZ or /etc/localtime, has no name that Tamago knows. "
            "Set TAMAGO_TIMEZONE to one such as Europe/Oslo."
        ) from None


class SystemClock:
    def __init__(self) -> None:
        self._last = 0

    def now(self) -> datetime:
        now = datetime.now(UTC)
        return now.replace(microsecond=now.microsecond // 1000 * 1000)

    def new_id(self) -> str:
        """Nine digits of milliseconds, which never repeat in a process, and five at random."""
        self._last = max(milliseconds(self.now()), self._last + 1)
        number = self._last << 25 | secrets.randbits(25)
        return "".join(_DIGITS[number >> shift & 31] for shift in range(65, -1, -5))

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
