"""Where a turn's time goes: `python -m benchmarks.breakdown`."""

import asyncio
import inspect
import os
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.contestants.tamago import conversation
from benchmarks.harness import instant_model
from benchmarks.workload import FILE, FILE_NAME, MESSAGE, prose
from tamago.adapters.providers.connection import Connection
from tamago.adapters.providers.wire import Format
from tamago.adapters.store import log
from tamago.adapters.store.edge_store import SqliteEdges
from tamago.application.agent.setups import Setups
from tamago.application.edges import Edges
from tamago.application.engine.store import Store
from tamago.application.guards.assessor import Assessor
from tamago.application.tools.toolbox import Toolbox
from tamago.projections.memory.reading import Memories

TURNS = 400
PARTS = {
    "two exchanges with the model": (Connection, "ask"),
    "wording their requests": (Format, "body"),
    "appending events": (log.SqliteLog, "append"),
    "  of which encoding": (log, "to_stored"),
    "  and writing edges": (SqliteEdges, "write"),
    "redacting edges": (Edges, "keep"),
    "judging the call": (Assessor, "perform"),
    "the tool": (Toolbox, "call"),
    "projections": (Store, "project"),
    "the window and recall": (Memories, "recollect"),
    "skills and preferences": (Setups, "for_chat"),
}
spent = Counter()


def timed(name, method):
    def plain(*arguments, **named):
        spent[name] -= time.perf_counter()
        try:
            return method(*arguments, **named)
        finally:
            spent[name] += time.perf_counter()

    async def awaited(*arguments):
        spent[name] -= time.perf_counter()
        result = await method(*arguments)
        spent[name] += time.perf_counter()
        return result

    return awaited if inspect.iscoroutinefunction(method) else plain


async def main(url):
    chance = random.Random(1)
    for name, (owner, method) in PARTS.items():
        setattr(owner, method, timed(name, getattr(owner, method)))
    async with conversation(url, Path("data")) as turn:
        for number in range(-50, TURNS):
            if number == 0:
                spent.clear()
            Path(FILE_NAME).write_text(prose(FILE, chance))
            await timed("turn", turn)(prose(MESSAGE, chance))
    for name in (*PARTS, "turn"):
        print(f"{name:32}{spent[name] / spent['turn']:5.0%}{spent[name] / TURNS * 1000:7.2f} ms")


if __name__ == "__main__":
    with instant_model() as url, tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        asyncio.run(main(url))
