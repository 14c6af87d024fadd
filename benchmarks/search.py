"""The CPU time of import, search and a turn's recall: `python -m benchmarks.search [--records N]`.

All records lie in one channel, which is the worst case. The embeddings are random numbers, and
the time that a model takes over the query is left out.
"""

import argparse
import asyncio
import json
import random
import tempfile
from array import array
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median
from time import process_time

from benchmarks.workload import ANSWER, MESSAGE, prose
from tamago.adapters.embeddings.vector_file import VectorFile
from tamago.domain.memory.records import Recall
from tamago.projections.memory.passages import StoredRecords
from tamago.projections.memory.reading import Memories
from tamago.testing import Scenario
from tamago.wiring.embeddings import vector_path
from tamago.wiring.memory import import_memory

DIMENSIONS = 384


def report(name: str, work: Callable[[], object], times: int = 30) -> None:
    taken = []
    for _ in range(times):
        start = process_time()
        work()
        taken.append((process_time() - start) * 1000)
    print(f"{name:32} median {median(taken):9.2f} ms   worst {max(taken):9.2f} ms")


def random_vector(chance: random.Random) -> list[int]:
    return array("b", chance.randbytes(DIMENSIONS)).tolist()


def random_vectors(scenario: Scenario, chance: random.Random) -> VectorFile:
    file, records = (
        VectorFile(vector_path(scenario.app), "random"),
        StoredRecords(scenario.app.database),
    )
    while passages := records.passages((progress := file.progress()).position, 5000):
        file.add(progress.generation, passages, [random_vector(chance) for _ in passages])
    print(f"embeddings.db: {file.path.stat().st_size >> 20} MiB")
    return file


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
    start = process_time()
    await import_memory(scenario.app, lines)
    print(f"import of {count:,} records: {process_time() - start:.1f} s")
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
    vectors = random_vectors(scenario, chance)

    def by_meaning_too() -> None:
        similar = partial(vectors.near, random_vector(chance))
        memories.search(prose(60, chance), {"cli"}, 10, now, similar=similar)

    report("with embeddings, the first", by_meaning_too, 1)
    report("a question, with embeddings", by_meaning_too)
    report("rebuild", scenario.app.database.rebuild, 1)


async def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with Scenario(Path(folder)) as scenario:
            await measure(scenario, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    asyncio.run(main(parser.parse_args().records))
