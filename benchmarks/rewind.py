"""What snapshots add to a turn: `python -m benchmarks.rewind [--files 10000] [--turns 15]`.

The same turns run with and without the feature, with a scripted model and a shell that only
appends to one file. Times are the process's CPU time. The last lines are by the clock, for
real commands, and count confinement too.
"""

import argparse
import asyncio
import random
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.workload import prose
from tamago.application.ports import Exited
from tamago.bootstrap import FEATURES, open_app
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tamago.wiring import rewind


def fill(workspace, files):
    chance = random.Random(0)
    text = prose(2000, chance)
    for number in range(files):
        folder = workspace / f"package{number // 400}/module{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.py").write_text(f"{number} {text}")


async def append(command, *, cwd):
    with Path(cwd, "log").open("a") as log:
        log.write(command)
    return Exited("", 0)


async def timed(scenario, text):
    start = time.process_time()
    await scenario.when(text)
    return (time.process_time() - start) * 1000


async def measure(folder, features, turns):
    """Gives the milliseconds of a turn that reads, of a first command, and of later ones."""
    async with Scenario(folder) as scenario:
        await scenario.app.close()
        parts = {"provider": scenario.model, "shell": scenario.shell, "clock": scenario.clock}
        scenario.app = open_app(scenario.app.settings, features=features, **parts)
        scenario.shell.run, reads = append, []
        for _ in range(turns):
            await scenario.when(",new")
            scenario.model.will(calls("read_file", path="package0/module0/0.py"), "Read.")
            reads.append(await timed(scenario, "read it"))
        first, *later = [await timed(scenario, ",bash append") for _ in range(turns)]
        return median(reads), first, median(later)


async def real_command(folder, features, turns, approval):
    """Gives the least milliseconds of a turn in which the model runs a command."""
    async with Scenario(folder, approval=approval) as scenario:
        await scenario.app.close()
        parts = {"provider": scenario.model, "clock": scenario.clock}
        scenario.app, times = open_app(scenario.app.settings, features=features, **parts), []
        for _ in range(turns):
            await scenario.when(",new")
            scenario.model.will(calls("bash", command="echo x >> log"), "Done.")
            start = time.perf_counter()
            await scenario.when("append")
            times.append((time.perf_counter() - start) * 1000)
            assert scenario.then(ToolReturned)[0].ok, "commands cannot be confined here"
        return min(times)


async def main(files, turns):
    without = [feature for feature in FEATURES if feature is not rewind]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fill(folder / "workspace", files)
        await measure(folder, without, 2)
        plain, new, reopened = [
            await measure(folder, f, turns) for f in (without, FEATURES, FEATURES)
        ]
        bare = await real_command(folder, without, turns, "off")
        alone = await real_command(folder, without, turns, "auto")
        confined = await real_command(folder, FEATURES, turns, "auto")
        size = (folder / "config/rewind/snapshots.db").stat().st_size
    print(f"{files:,} files, a store of {size / 2**20:.0f} MiB. CPU time added to:")
    print(f"  a turn that only reads        {reopened[0] - plain[0]:8.1f} ms")
    print(f"  a command                     {reopened[2] - plain[2]:8.1f} ms")
    print(f"  a process's first command     {reopened[1] - plain[1]:8.1f} ms")
    print(f"  a workspace's first command   {new[1] - plain[1]:8.1f} ms")
    print("Time added to a real command, by the clock:")
    print(f"  by confinement                {alone - bare:8.1f} ms")
    print(f"  by confinement and snapshots  {confined - bare:8.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=15)
    asyncio.run(main(**vars(parser.parse_args())))
