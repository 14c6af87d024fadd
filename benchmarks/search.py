"""Times import, search and a turn's recall: `python -m benchmarks.search [--records N]`.

All records lie in one channel, which is the worst case.
"""

import argparse
import asyncio
import json
import random
import tempfile
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.workload import ANSWER, MESSAGE, prose
from tamago.domain.memory.records import Recall
from tamago.projections.memory.reading import Memories
from tamago.testing import Scenario
from tamago.wiring.memory import import_memory


def report(name: str, work: Callable[[], object], times: int = 30) -> None:
    taken = []
    for _ in range(times):
        start = perf_counter()
        work()
        taken.append((perf_counter() - start) * 1000)
    print(f"{name:32} median {median(taken):9.2f} ms   worst {max(taken):9.2f} ms")


async def measure(scenario: Scenario, count: int) -> None:
    chance, now, memories = random.Random(1), scenario.clock.now(), Memories(scenario.app.database)
    lines = [
        json.dumps(
            {
                "in_channel": "cli",
                "input": prose(MESSAGE, chance),
                "output": prose(ANSWER, chance),
                "timestamp": (now - timedelta(minutes=10 * (count - n))).isoformat(),
            }
        )
        for n in range(count)
    ]
    start = perf_counter()
    await import_memory(scenario.app, lines)
    print(f"import of {count:,} records: {perf_counter() - start:.1f} s")
    queries = {
        "a question": lambda: prose(60, chance),
        "a question with a date": lambda: f"{prose(60, chance)} on 3 May",
        "2,000 characters": lambda: prose(2000, chance),
        "common words": lambda: "object class name value function type method statement",
        "stop words only": lambda: "the of a to is in and if for be",
    }
    for name, query in queries.items():
        report(name, lambda query=query: memories.search(query(), {"cli"}, 10, now))
    report("a question, all channels", lambda: memories.search(prose(60, chance), None, 10, now))
    for name, size in (("window alone", 0), ("window and automatic recall", MESSAGE)):
        asked = (Recall(query=prose(MESSAGE, chance)[:size]) for _ in range(200))
        report(name, lambda asked=asked: memories.recollect("cli", next(asked), now), 200)
    report("rebuild", scenario.app.database.rebuild, 1)


async def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with Scenario(Path(folder)) as scenario:
            await measure(scenario, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    asyncio.run(main(parser.parse_args().records))
