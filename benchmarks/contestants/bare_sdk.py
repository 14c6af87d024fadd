"""The floor: the `openai` SDK alone, streaming, with no history and nothing stored."""

from contextlib import asynccontextmanager
from pathlib import Path

from openai import AsyncOpenAI

from benchmarks.workload import FILE_NAME

TOOLS = [{"type": "function", "name": "read_file", "parameters": {"type": "object"}}]


@asynccontextmanager
async def conversation(url, data):
    client = AsyncOpenAI(base_url=url, api_key="none")

    async def ask(items):
        events = await client.responses.create(model="bench", input=items, tools=TOOLS, stream=True)
        return [event async for event in events][-1].response

    async def turn(text):
        items = [{"role": "user", "content": text}]
        call = (await ask(items)).output[0]
        result = {"type": "function_call_output", "output": Path(FILE_NAME).read_text()}
        items += [call.to_dict(), result | {"call_id": call.call_id}]
        return (await ask(items)).output_text

    async with client:
        yield turn
