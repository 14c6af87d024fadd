"""A whole agent turn with the defaults: skills, preferences, memory search and the budget.

When `timed`, its clock jumps to the time of each turn of a billed chat.
"""

from contextlib import ExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

from benchmarks.workload import second_of
from tamago import AsyncAgent


@asynccontextmanager
async def conversation(url, data, setting="defaults"):
    async with AsyncAgent(api_key="none", api_base=url, config_base=data) as agent:
        with ExitStack() as stack:
            clock, start, turns = None, datetime.now(UTC), count()
            if setting == "timed":
                from freezegun import freeze_time

                clock = stack.enter_context(freeze_time(start, tick=True, real_asyncio=True))

            async def turn(text):
                if clock:
                    clock.move_to(start + timedelta(seconds=second_of(next(turns))))
                return (await agent.ask(text)).text

            yield turn
