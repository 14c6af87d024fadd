"""A SQLite session trimmed to ten turns, with no tracing and no streaming."""

from contextlib import asynccontextmanager
from pathlib import Path

import agents
from openai import AsyncOpenAI


@agents.function_tool
async def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


@asynccontextmanager
async def conversation(url, data):
    agents.set_tracing_disabled(True)
    model = agents.OpenAIResponsesModel("gpt-6.2-sol", AsyncOpenAI(base_url=url, api_key="none"))
    agent = agents.Agent("bench", instructions="Help.", model=model, tools=[read_file])
    trimmed = agents.SessionSettings(limit=40)
    session = agents.SQLiteSession("bench", data / "sessions.db", session_settings=trimmed)

    async def turn(text):
        return (await agents.Runner.run(agent, text, session=session)).final_output

    yield turn
    session.close()
