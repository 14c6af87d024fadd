"""A whole agent turn with the defaults: skills, preferences, memory search and the budget.

Given the name of a billed workload, its clock jumps to the time of each of its turns.
"""

from contextlib import ExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta

from tamago import AsyncAgent


@asynccontextmanager
async def conversation(url, data, setting="defaults"):
    async with AsyncAgent(api_key="none", api_base=url, config_base=data) as agent:
        with ExitStack() as stack:
            clock, start = None, datetime.now(UTC)
            if setting != "defaults":
                from freezegun import freeze_time

                from benchmarks.billed_work import WORKLOADS

                turns = iter(WORKLOADS[setting])
                clock = stack.enter_context(freeze_time(start, tick=True, real_asyncio=True))

            async def turn(text):
                if clock:
                    clock.move_to(start + timedelta(seconds=next(turns).second))
                return (await agent.ask(text)).text

            yield turn
