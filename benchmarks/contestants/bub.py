"""Its own tools and tape. At `10-turns` or `30-turns`, it hands off after so many."""

import os
from contextlib import asynccontextmanager
from itertools import count


@asynccontextmanager
async def conversation(url, data, setting="10-turns"):
    os.environ.update(
        BUB_HOME=str(data), BUB_MODEL="openai:gpt-6.2-sol", BUB_API_KEY="none", BUB_API_BASE=url
    )
    from bub.channels.message import ChannelMessage
    from bub.framework import BubFramework
    from loguru import logger

    logger.remove()
    framework = BubFramework(data / "config.yml")
    framework.load_hooks()
    turns, every = count(1), {"10-turns": 10, "30-turns": 30}.get(setting)

    async def send(text):
        message = ChannelMessage(session_id="bench", content=text, channel="cli", chat_id="bench")
        return (await framework.process_inbound(message)).model_output

    async def turn(text):
        if every and next(turns) % every == 0:
            await send(",tape.handoff")
        return await send(text)

    async with framework.running():
        yield turn
