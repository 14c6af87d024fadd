"""Times every page of the inspector: `python -m benchmarks.inspector FOLDER [--events N]`.

The log in FOLDER is built if it is missing. Each page is asked for over HTTP from the installed
`tamago ui`, first in a process that has never shown it, then ten times more.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import httpx2

from benchmarks.big_log import build
from tamago.domain.agent.model import AskModel
from tamago.domain.patterns.events import TaskStarted
from tamago.testing import Scenario, calls

LIMIT_MS = 200
WIDE = "project/wide"


async def add_wide_run(folder: Path, workers: int) -> None:
    """A scatter, which has three steps for each worker."""
    async with Scenario(folder) as scenario:
        files = {
            "tama.toml": '[project]\nname = "wide"\nentrypoint = "map"\n',
            "agents/map/AGENT.md": "---\nname: map\npattern: scatter\nworker: each\n---\nSplit it.",
            "agents/map/reduce.md": "Join them.",
            "agents/each/AGENT.md": "---\nname: each\npattern: oneshot\n---\nSum it up.",
        }
        for name, text in files.items():
            (scenario.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (scenario.workspace / name).write_text(text)
        items = [f"Chapter {number}" for number in range(workers)]
        scenario.model.will(calls("finish", key="parallel", value=items))
        scenario.model.otherwise = lambda request: f"About {request.messages[-1].text[:100]}."
        ended = await scenario.when(TaskStarted(agent="map", input="The book"), channel=WIDE)
        assert ended.status == "finished", ended.output


async def pages(folder: Path) -> dict[str, str]:
    async with Scenario(folder) as scenario:
        log, runs = scenario.app.log, scenario.app.runs
        middle = log.head() // 2
        (usual,), (wide,) = runs.latest(before=middle, limit=1), runs.latest(channel=WIDE, limit=1)
        (long,) = runs.latest(channel="cli", limit=1)
        stubs = log.skim(long.id)
        asked = max(n for n, stub in enumerate(stubs, 1) if stub.kind is AskModel)
        print(f"{log.head():,} events. The long turn has {len(stubs):,}", end=" ")
        print(f"and the wide run {len(log.skim(wide.id)):,}.")
    return {
        "conversations": "",
        "runs": "runs",
        "runs, by a rare status": "runs?status=failed",
        "runs, by absent text": "runs?text=zzzz",
        "a conversation": "conversation?channel=cli",
        "a conversation, long ago": f"conversation?channel=cli&before={middle}",
        "memory": "memory?channel=cli",
        "memory, long ago": f"memory?channel=cli&before={usual.end_position - 1}",
        "a turn": f"runs/{usual.id}",
        "a turn's replay": f"runs/{usual.id}/replay",
        "a turn's replay, current": f"runs/{usual.id}/replay?current=1",
        "the long turn": f"runs/{long.id}",
        "the long turn, halfway": f"runs/{long.id}?at={len(stubs) // 2}",
        "the long turn's last request": f"runs/{long.id}?at={asked}",
        "that request as text": f"events/{stubs[asked - 1].position}/request",
        "the wide run": f"runs/{wide.id}",
        "the wide run, halfway": f"runs/{wide.id}?at={len(stubs) // 2}",
        "live updates": "pulse",
        "the wide run's replay": f"runs/{wide.id}/replay",
    }


def measure(folder: Path, paths: dict[str, str]) -> float:
    """Prints a table, and gives the slowest time."""
    command = [Path(sys.executable).with_name("tamago"), "ui", "--read-only", "--port", "0"]
    env = os.environ | {"TAMAGO_CONFIG_BASE": str(folder / "config")}
    slowest = 0.0
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            root, _, query = process.stdout.readline().strip().partition("?")
            client = httpx2.Client(base_url=root, trust_env=False, timeout=60)
            client.get(f"static/egg.svg?{query}")
            print("\n| Page | First, ms | Median, ms | Slowest, ms |\n|---|---|---|---|")
            for name, path in paths.items():
                times = [_timed(client, path) for _ in range(11)]
                slowest = max(slowest, *times)
                median = statistics.median(times)
                print(f"| {name} | {times[0]:.0f} | {median:.0f} | {max(times):.0f} |")
        finally:
            process.terminate()
    return slowest


def _timed(client: httpx2.Client, path: str) -> float:
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--steps", type=int, default=3000, help="in the long turn and the wide run")
    options = parser.parse_args()
    if not (options.folder / "config").exists():
        asyncio.run(build(options.folder, options.events, longest=options.steps))
        asyncio.run(add_wide_run(options.folder, options.steps // 3))
    slowest = measure(options.folder, asyncio.run(pages(options.folder)))
    print(f"\nThe slowest took {slowest:.0f} ms; the limit is {LIMIT_MS}.")
    sys.exit(slowest > LIMIT_MS)


if __name__ == "__main__":
    main()
