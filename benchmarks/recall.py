"""Recall at 10 on LoCoMo or BEAM: `python -m benchmarks.recall PATH...`.

A file is `locomo10.json` from github.com/snap-research/locomo (Maharana et al., 2024), or one of
its conversations. Pairs of utterances make a record, and each question with evidence that is not
adversarial is a query.

A folder holds chats of github.com/mohammadtavakoli78/BEAM (Tavakoli et al., 2025) as
`records.jsonl`, to import, and `questions.jsonl`, with a `channel`, a `question` and the line
numbers of its `evidence`.

Recall is the share of a question's evidence in the ten records found. With TAMAGO_EMBEDDING_MODEL
set, the records are embedded first.
"""

import asyncio
import json
import os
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


def locomo(path: Path):
    """Yields each chat's channel, its records, and its questions with their evidence."""
    loaded = json.loads(path.read_text("utf-8"))
    for number, sample in enumerate(loaded if isinstance(loaded, list) else [loaded]):
        channel = f"{path.stem}/{number}"
        fair = (each for each in sample["qa"] if each["category"] != ADVERSARIAL)
        questions = [(each["question"], each["evidence"]) for each in fair if each["evidence"]]
        yield channel, list(records(sample.get("conversation", sample), channel)), questions


def beam(folder: Path):
    """Yields the same as `locomo`. A record's id is its line number."""
    turns, questions = (
        list(map(json.loads, (folder / name).read_bytes().splitlines()))
        for name in ("records.jsonl", "questions.jsonl")
    )
    numbered = [each | {"id": str(line)} for line, each in enumerate(turns, 1)]
    for channel in dict.fromkeys(each["channel"] for each in questions):
        asked = [(q["question"], q["evidence"]) for q in questions if q["channel"] == channel]
        yield channel, [each for each in numbered if each["in_channel"] == channel], asked


async def recalls(app, channel: str, turns: list[dict], questions: list) -> list[float]:
    await import_memory(app, map(json.dumps, turns))
    if app.embeddings:
        await app.embeddings.build()
    shares = []
    for question, evidence in questions:
        found = await search_memory(app, question, channel)
        held = {name for record in found for name in record.id.split()}
        shares.append(mean(str(name) in held for name in evidence))
    return shares


async def main(paths: list[Path]) -> None:
    everything, model = [], os.environ.get("TAMAGO_EMBEDDING_MODEL", "")
    with tempfile.TemporaryDirectory() as folder:
        async with Scenario(Path(folder), embedding_model=model) as scenario:
            for path in paths:
                for channel, turns, questions in beam(path) if path.is_dir() else locomo(path):
                    shares = await recalls(scenario.app, channel, turns, questions)
                    print(f"{channel}: {mean(shares):.3f} over {len(shares)} questions")
                    everything += shares
    print(f"all: {mean(everything):.3f} over {len(everything)} questions")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    asyncio.run(main([Path(name) for name in sys.argv[1:]]))
