"""The system's time, and ids that sort by it."""

import asyncio
import secrets
from datetime import UTC, datetime

_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


class SystemClock:
    def __init__(self) -> None:
        self._last = 0

    def now(self) -> datetime:
        now = datetime.now(UTC)
        return now.replace(microsecond=now.microsecond // 1000 * 1000)

    def new_id(self) -> str:
        """Nine digits of milliseconds, which never repeat in a process, and five at random."""
        self._last = max(round(self.now().timestamp() * 1000), self._last + 1)
        number = self._last << 25 | secrets.randbits(25)
        return "".join(_DIGITS[number >> shift & 31] for shift in range(65, -1, -5))

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
