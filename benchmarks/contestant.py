"""Holds one contestant's conversation: NAME[:SETTING] URL FOLDER.

Each line of input is a number of turns to take, and is answered with their times in milliseconds.
"""

import asyncio
import importlib
import json
import os
import random
import sys
import time
from pathlib import Path

from benchmarks.workload import ANSWER, FILE, FILE_NAME, MESSAGE, prose


async def main(name, url, folder):
    data, workspace = Path(folder, "data"), Path(folder, "workspace")
    data.mkdir(parents=True)
    workspace.mkdir(exist_ok=True)
    os.chdir(workspace)
    chance = random.Random(1)
    name, *setting = name.split(":")
    module = importlib.import_module(f"benchmarks.contestants.{name}")
    async with module.conversation(url, data, *setting) as turn:
        for line in sys.stdin:
            times = []
            for _ in range(int(line)):
                Path(FILE_NAME).write_text(prose(FILE, chance))
                message = prose(MESSAGE, chance)
                start = time.perf_counter()
                reply = await turn(message)
                times.append((time.perf_counter() - start) * 1000)
                assert len(reply) == ANSWER, reply
            print(json.dumps(times), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
