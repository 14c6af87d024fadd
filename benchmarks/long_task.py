"""What a task of many steps is billed, and how its steps' own cost grows.

    uv run python -m benchmarks.long_task [STEPS]

Each step reads a different 8 kB file. The loopback model bills by OpenAI's rules for its cache, and
a cached token counts as 0.05 of the input price and a written one as 1.25.
"""

import asyncio
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import resident_mib
from benchmarks.workload import prose
from tamago import AsyncAgent
from tamago.testing import ScriptedModel, calls
from tests.support.model_cache import PromptCache
from tests.support.model_server import KEY, ModelServer, call

FILE_BYTES = 8000
KEEP_EVERYTHING = 10**9


def billed(cache):
    return sum(b.input - 0.95 * b.cached + 0.25 * b.written for b in cache.bills)


async def bill_of(folder, steps, context_tokens):
    cache = PromptCache()
    replies = [*(call("read_file", path=f"{n}.txt") for n in range(steps)), "Done."]
    os.environ["TAMAGO_CONTEXT_TOKENS"] = str(context_tokens or "")
    with ModelServer(*replies, cache=cache) as server:
        config = folder / f"config-{context_tokens}"
        async with AsyncAgent(api_key=KEY, api_base=server.url, config_base=config) as agent:
            assert (await agent.ask("Read them all.")).text == "Done."
    return billed(cache)


async def cost_of_steps(folder, steps):
    """Gives the process's CPU time and memory at each step."""
    marks = []

    def answer(request):
        model.requests.clear()
        near_hundred = len(marks) % 100 == 0
        marks.append((time.process_time(), resident_mib(os.getpid()) if near_hundred else 0))
        return calls("read_file", path=f"{len(marks) - 1}.txt") if len(marks) <= steps else "Done."

    model = ScriptedModel(otherwise=answer)
    os.environ["TAMAGO_CONTEXT_TOKENS"] = ""
    async with AsyncAgent(provider=model, config_base=folder / "config-steps") as agent:
        assert (await agent.ask("Read them all.")).text == "Done."
    return marks


async def main(folder, steps):
    chance = random.Random(1)
    for number in range(1000):
        (folder / f"{number}.txt").write_text(prose(FILE_BYTES, chance))
    os.environ |= {"TAMAGO_WORKSPACE": str(folder), "TAMAGO_MAX_LOOPS": "200"}
    os.environ["TAMAGO_DAILY_BUDGET_USD"] = "0"
    marks = await cost_of_steps(folder, 1000)
    for step in (100, 1000):
        taken = median(marks[n][0] - marks[n - 1][0] for n in range(step - 50, step))
        print(f"step {step:,}: {taken * 1000:.1f} ms of CPU, {marks[step][1]:.0f} MiB")
    ours, whole = [await bill_of(folder, steps, limit) for limit in (None, KEEP_EVERYTHING)]
    print(f"{steps} steps: billed as {ours:,.0f} tokens, {ours / whole:.2f} of keeping all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 200))
