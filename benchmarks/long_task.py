"""How the own cost of a task's steps grows: `python -m benchmarks.long_task`.

Each step reads a different 8 kB file. `benchmarks.bills` gives what such a task is billed.
"""

import asyncio
import os
import random
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import resident_mib
from benchmarks.workload import TASK_FILE, prose
from tamago import AsyncAgent
from tamago.testing import ScriptedModel, calls

STEPS = 1000


async def cost_of_steps(folder, steps):
    """Gives the process's CPU time and memory at each step."""
    marks = []

    def answer(request):
        model.requests.clear()
        near_hundred = len(marks) % 100 == 0
        marks.append((time.process_time(), resident_mib(os.getpid()) if near_hundred else 0))
        return calls("read_file", path=f"{len(marks) - 1}.txt") if len(marks) <= steps else "Done."

    model = ScriptedModel(otherwise=answer)
    async with AsyncAgent(provider=model, config_base=folder / "config-steps") as agent:
        assert (await agent.ask("Read them all.")).text == "Done."
    return marks


async def main(folder):
    chance = random.Random(1)
    for number in range(STEPS):
        (folder / f"{number}.txt").write_text(prose(TASK_FILE, chance))
    os.environ |= {"TAMAGO_WORKSPACE": str(folder), "TAMAGO_MAX_LOOPS": "200"}
    os.environ["TAMAGO_DAILY_BUDGET_USD"] = "0"
    marks = await cost_of_steps(folder, STEPS)
    for step in (100, STEPS):
        taken = median(marks[n][0] - marks[n - 1][0] for n in range(step - 50, step))
        print(f"step {step:,}: {taken * 1000:.1f} ms of CPU, {marks[step][1]:.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name)))
