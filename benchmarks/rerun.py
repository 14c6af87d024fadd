"""Measures how many turns a second rerun does, and what keeping edges adds to a turn.

A turn is a Telegram message, a tool call that reads a file, and an answer. Times are CPU times.
A short conversation starts anew after every fifth turn; in a long one requests grow to 100 kB.
"""

import asyncio
import sys
import time
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import instant_model
from benchmarks.workload import FILE, FILE_NAME, MESSAGE, prose
from tamago.domain.memory.records import ConversationStarted
from tamago.testing import FakeShell
from tamago.wiring.history import record_of
from tamago.world.rerun import rerun
from tamago.world.world import BOT, World

CHANNEL = "telegram/chat/7"


def chat(folder, url, **settings):
    model = {"llm_api_base": url, "llm_api_key": "a-key-to-look-for", "summary": False}
    return World(
        folder,
        provider=None,
        shell=FakeShell(),
        bot=BOT,
        telegram_allow_users=(7,),
        **model | settings,
    )


async def turn(world, number, long):
    """Gives the milliseconds that one turn takes."""
    if not long and number % 5 == 0:
        await world.app.store.publish(CHANNEL, ConversationStarted())
    chance = Random(number)
    (world.workspace / FILE_NAME).write_text(prose(FILE, chance))
    message = {"message_id": number, "date": 0, "chat": {"id": 7}, "from": {"id": 7}}
    start = time.process_time()
    world.telegram.push(
        {"update_id": number, "message": message | {"text": prose(MESSAGE, chance)}}
    )
    await world.finish()
    return (time.process_time() - start) * 1000


async def main(turns, folder, url, long):
    async with chat(folder / "on", url) as on, chat(folder / "off", url, edge_days=0) as off:
        # In turn, so that both meet the same load. Whichever is second finds the words cached.
        added = []
        for n in range(1, turns + 1):
            took = {each: await turn(each, n, long) for each in ((on, off), (off, on))[n % 2]}
            added.append(took[on] - took[off])
        record = record_of(on.app, on.app.runs.ids(CHANNEL))
    name = "Long" if long else "Short"
    size = (folder / "on/config/edges.db").stat().st_size
    cost = (median(added[::2]) + median(added[1::2])) / 2
    print(f"{name}: edges add {cost:.2f} ms and {size / turns / 1000:.1f} kB to a turn.")
    start = time.process_time()
    outcomes, _ = await rerun(record)
    seconds = time.process_time() - start
    assert not any(each.differences or each.gaps or each.skipped for each in outcomes)
    print(f"  Rerun does {len(outcomes) / seconds:.0f} turns a second.")


if __name__ == "__main__":
    with instant_model() as url, TemporaryDirectory() as folder:
        turns = int(sys.argv[1]) if sys.argv[1:] else 200
        for long in (False, True):
            asyncio.run(main(turns, Path(folder, str(long)), url, long))
