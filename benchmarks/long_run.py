"""One run of many steps: `python -m benchmarks.long_run [--steps 1000] [--size 8000]`.

A scripted model has a different file read at each step. Each command then runs in a process of its
own, on a run of that length and on one a tenth as long. Times are CPU seconds.
"""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.workload import prose
from tamago.testing import Scenario, calls
from tests.support.model_server import ModelServer

# Linux's own high-water mark, since getrusage starts from the parent's.
_MEASURED = """
import sys, time, tamago.cli
try:
    tamago.cli.main()
finally:
    peak = open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
    print(f"\\n{time.process_time()} {peak}", file=sys.stderr)
"""


async def record(folder, steps, size):
    """Leaves an unfinished run in the folder's log, and gives the CPU time of its last steps."""
    chance, clock, done = random.Random(1), [], asyncio.Event()
    async with Scenario(folder, max_loop_iterations=steps + 10) as scenario:

        def step(request):
            scenario.model.requests.clear()
            clock.append(time.process_time())
            (scenario.workspace / f"note-{len(clock)}").write_text(prose(size, chance))
            if len(clock) > steps:
                done.set()
            return calls("read_file", path=f"note-{len(clock)}")

        scenario.model.will(*[step] * (steps + 5))
        running = asyncio.create_task(scenario.when("Read every note."))
        await done.wait()
        running.cancel()
    return median(b - a for a, b in zip(clock[-41:], clock[-40:], strict=False))


def measure(folder, url, *arguments):
    """Gives a command's CPU seconds and its peak memory in MiB."""
    env = os.environ | {
        "TAMAGO_CONFIG_BASE": str(folder / "config"),
        "TAMAGO_LLM_API_BASE": url,
        "TAMAGO_LLM_API_KEY": "none",
    }
    command = [sys.executable, "-c", _MEASURED, *arguments]
    done = subprocess.run(command, env=env, cwd=folder / "workspace", capture_output=True)
    assert done.returncode == 0, done.stderr
    seconds, kib = map(float, done.stderr.split()[-2:])
    return seconds, kib / 1024


def main(steps, size, url, root):
    folders = {count: root / str(count) for count in (steps // 10, steps)}
    short, long = (asyncio.run(record(folder, count, size)) for count, folder in folders.items())
    print(f"{'writing a step':28}{short * 1000:6.1f} ms {long * 1000:18.1f} ms")
    for command in (
        "replay last",
        "runs show last",
        "export last -o run.jsonl",
        "replay run.jsonl",
        "resume",
        f"fork last --at model[{steps // 10}]",
        "forget --channel cli --yes",
    ):
        results = [
            measure(folder, url, *command.replace(f"[{steps // 10}]", f"[{count}]").split())
            for count, folder in folders.items()
        ]
        cells = "".join(f"{seconds:6.2f} s {mib:5.0f} MiB     " for seconds, mib in results)
        (t1, m1), (t2, m2) = results
        print(f"{command[:27]:28}{cells}time x{t2 / t1:.1f}, memory x{m2 / m1:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--size", type=int, default=8000)
    options = parser.parse_args()
    with ModelServer(otherwise="Done.") as server, tempfile.TemporaryDirectory() as name:
        main(options.steps, options.size, server.url, Path(name))
