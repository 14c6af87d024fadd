"""Its own tools and tape. Unless at its `defaults`, it hands off every ten turns."""

import os
from contextlib import asynccontextmanager
from itertools import count


@asynccontextmanager
async def conversation(url, data, setting="handoffs"):
    os.environ.update(
        BUB_HOME=str(data), BUB_MODEL="openai:gpt-6.2-sol", BUB_API_KEY="none", BUB_API_BASE=url
    )
    from bub.channels.message import ChannelMessage
    from bub.framework import BubFramework
    from loguru import logger

    logger.remove()
    framework = BubFramework(data / "config.yml")
    framework.load_hooks()
    turns = count(1)

    async def send(text):
        message = ChannelMessage(session_id="bench", content=text, channel="cli", chat_id="bench")
        return (await framework.process_inbound(message)).model_output

    async def turn(text):
        if setting == "handoffs" and next(turns) % 10 == 0:
            await send(",tape.handoff")
        return await send(text)

    async with framework.running():
        yield turn
