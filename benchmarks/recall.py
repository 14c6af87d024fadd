"""Recall at 10 on LoCoMo: `python -m benchmarks.recall FILE...`.

A file is `locomo10.json` from github.com/snap-research/locomo (Maharana et al., 2024), or one of
its conversations. Pairs of utterances make a record, and each question with evidence that is not
adversarial is a query. Recall is the share of its evidence in the ten records found.
"""

import asyncio
import json
import sys
import tempfile
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path
from statistics import mean

from tamago.testing import Scenario
from tamago.wiring.memory import import_memory, search_memory

ADVERSARIAL = 5


def records(conversation: dict, channel: str):
    """Each record's id lists the utterances in it."""
    for part in takewhile(conversation.__contains__, (f"session_{n}" for n in count(1))):
        time = datetime.strptime(conversation[f"{part}_date_time"], "%I:%M %p on %d %B, %Y")
        for start in range(0, len(conversation[part]), 2):
            pair = conversation[part][start : start + 2]
            texts = [f"{each['speaker']}: {each['text']}" for each in pair]
            yield {
                "id": " ".join([channel, *(each["dia_id"] for each in pair)]),
                "in_channel": channel,
                "input": texts[0],
                "output": "".join(texts[1:]),
                "timestamp": time.isoformat(),
            }


async def recalls(app, sample: dict, channel: str) -> list[float]:
    await import_memory(app, map(json.dumps, records(sample.get("conversation", sample), channel)))
    shares = []
    for question in sample["qa"]:
        if question["evidence"] and question["category"] != ADVERSARIAL:
            found = await search_memory(app, question["question"], channel)
            held = {name for record in found for name in record.id.split()}
            shares.append(mean(name in held for name in question["evidence"]))
    return shares


async def main(paths: list[Path]) -> None:
    everything = []
    with tempfile.TemporaryDirectory() as folder:
        async with Scenario(Path(folder)) as scenario:
            for path in paths:
                loaded = json.loads(path.read_text("utf-8"))
                for number, sample in enumerate(loaded if isinstance(loaded, list) else [loaded]):
                    channel = f"{path.stem}/{number}"
                    shares = await recalls(scenario.app, sample, channel)
                    print(f"{channel}: {mean(shares):.3f} over {len(shares)} questions")
                    everything += shares
    print(f"all: {mean(everything):.3f} over {len(everything)} questions")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    asyncio.run(main([Path(name) for name in sys.argv[1:]]))
