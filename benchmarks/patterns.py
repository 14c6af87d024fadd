"""Times the patterns with a scripted model: `python -m benchmarks.patterns [--events N]`.

With `--events`, each part starts on a log of that size.
"""

import argparse
import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tamago.adapters.projects.scaffold import add_to_project
from tamago.adapters.projects.shapes import SHAPES
from tamago.testing import Scenario, calls
from tests.support.audiences import Person
from tests.support.projects import agent, by_prompt, finish, obliging, skill, task, turns, write

LATENCY = 0.2
REPEATS = 5


async def timed(scenario, name):
    """The median seconds of a run, after one that warms up."""
    times = []
    for _ in range(REPEATS + 1):
        scenario.model.requests.clear()
        began = time.perf_counter()
        ended = await scenario.when(task(name), audience=Person("yes"))
        times.append(time.perf_counter() - began)
        assert ended.status == "finished", ended.output
    return statistics.median(times[1:])


async def overlap(scenario):
    async def slowly(request):
        await asyncio.sleep(LATENCY)
        return finish("done", "A result.")

    scenario.model.otherwise, seconds = slowly, {}
    for count in (1, 8):
        names = [f"w{number}" for number in range(count)]
        write(scenario.workspace, agent("team", "parallel", f"workers: [{', '.join(names)}]"))
        for name in names:
            write(scenario.workspace, agent(name, "react"))
        seconds[count] = await timed(scenario, "team")
        print(f"{count} at once, {LATENCY:g} s a call: {seconds[count] * 1000:.0f} ms")
    print(f"eight workers take {seconds[8] / seconds[1]:.2f} times as long as one (target 1.3)\n")


async def each_pattern(scenario):
    scenario.model.otherwise = obliging
    for pattern in SHAPES:
        add_to_project(scenario.workspace, pattern, pattern)
        seconds = await timed(scenario, pattern)
        print(f"{pattern:<22} {len(scenario.model.requests):>3} calls {seconds * 1000:7.1f} ms")


async def widths(scenario):
    files = agent("wide", "scatter", "worker: w", reduce="") | skill("tool_use", "tama_mem_append")
    write(scenario.workspace, files | agent("w", "react", "call: {uses: [tool_use]}"))
    append = calls("read_skill", calls("tama_mem_append", key="k", item="x" * 50), name="tool_use")
    for count in (50, 500):
        scenario.model.otherwise = by_prompt(
            wide=finish("parallel", list(range(count))),
            w=lambda request: "Done." if turns(request) else append,
        )
        each = await timed(scenario, "wide") / count
        print(
            f"scatter over {count} items that each append to memory: {each * 1000:.2f} ms an item"
        )


async def main(events):
    for part in (overlap, each_pattern, widths):
        with tempfile.TemporaryDirectory() as folder:
            if events:
                build = ["-m", "benchmarks.big_log", folder, "--events", str(events)]
                subprocess.run([sys.executable, *build], check=True, capture_output=True)
            async with Scenario(Path(folder)) as scenario:
                await part(scenario)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=0)
    asyncio.run(main(parser.parse_args().events))
