"""Runs `serve` under a clock that another process can put forward, for the soak.

python scripts/fast_clock.py FILE

The clock is ahead of the system's by one second for each byte in FILE.
"""

import asyncio
import sys
from datetime import timedelta
from pathlib import Path

from tamago.adapters.clock import SystemClock
from tamago.bootstrap import open_app
from tamago.cli.serving import serve

GLANCE_SECONDS = 0.1


def put_forward(file, seconds):
    with file.open("ab") as leaps:
        leaps.write(bytes(seconds))


class FastClock(SystemClock):
    def __init__(self, file):
        super().__init__()
        self.file = file

    def now(self):
        return super().now() + timedelta(seconds=self.file.stat().st_size)

    async def sleep(self, seconds):
        end = self.now() + timedelta(seconds=seconds)
        await asyncio.sleep(0)
        while (left := (end - self.now()).total_seconds()) > 0:
            await asyncio.sleep(min(left, GLANCE_SECONDS))


async def main():
    async with open_app(clock=FastClock(Path(sys.argv[1]))) as app:
        await serve(app)


if __name__ == "__main__":
    asyncio.run(main())
