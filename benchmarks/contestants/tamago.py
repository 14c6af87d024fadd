"""A whole agent turn with the defaults: skills, preferences, memory search and the budget."""

from contextlib import asynccontextmanager

from tamago import AsyncAgent


@asynccontextmanager
async def conversation(url, data):
    async with AsyncAgent(api_key="none", api_base=url, config_base=data) as agent:

        async def turn(text):
            return (await agent.ask(text)).text

        yield turn
