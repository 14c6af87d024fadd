"""A SQLite session, with no tracing and no streaming.

It keeps `ten-turns` or `twenty-turns`, or everything at its `defaults`, or all but older results
with the `trimmer`.
"""

from contextlib import asynccontextmanager
from pathlib import Path

import agents
from agents.extensions import ToolOutputTrimmer
from openai import AsyncOpenAI

from benchmarks.workload import WINDOWS


@agents.function_tool
async def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


@asynccontextmanager
async def conversation(url, data, setting="ten-turns"):
    agents.set_tracing_disabled(True)
    model = agents.OpenAIResponsesModel("gpt-6.2-sol", AsyncOpenAI(base_url=url, api_key="none"))
    agent = agents.Agent("bench", instructions="Help.", model=model, tools=[read_file])
    trimmed = agents.SessionSettings(limit=4 * WINDOWS[setting] if setting in WINDOWS else None)
    session = agents.SQLiteSession("bench", data / "sessions.db", session_settings=trimmed)
    trimmer = ToolOutputTrimmer(recent_turns=5) if setting == "trimmer" else None
    config = agents.RunConfig(call_model_input_filter=trimmer)

    async def turn(text):
        run = agents.Runner.run(agent, text, session=session, max_turns=1000, run_config=config)
        return (await run).final_output

    yield turn
    session.close()
