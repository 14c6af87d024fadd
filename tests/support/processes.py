"""Looks at the processes that a test's commands list in the workspace's file `pids`."""

import asyncio
from contextlib import suppress

import psutil


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


async def appeared(path):
    await until(lambda: path.exists() and path.read_text())


def alive(scenario):
    found = []
    for pid in map(int, (scenario.workspace / "pids").read_text().split()):
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(pid)
    return found


async def survivors(scenario):
    """Those that are still there after a few seconds."""
    with suppress(TimeoutError):
        await asyncio.wait_for(until(lambda: not alive(scenario)), 5)
    return alive(scenario)
