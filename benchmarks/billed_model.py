"""The instant model, going through a billed workload: WORKLOAD [--handoff STEPS]. Prints its URL.

Before its last answer it tries to get the third file's text back, without reading the file. Those
steps are not billed.
"""

import argparse
import asyncio
import json
import re

from benchmarks.billed_work import WORKLOADS, files_of, tag_of
from benchmarks.instant_model import (
    READERS,
    Call,
    asks_for_summary,
    chance,
    last_message,
    listen,
    reply,
    tool_names,
)
from benchmarks.workload import ANSWER, SUMMARY, prose
from tests.support.model_cache import PromptCache, format_of

CACHED, WRITTEN = 0.05, 1.25
"""What a token costs that is read from the cache, or written to it, beside a plain one."""

PROBED = 3


class BilledModel:
    """Keeps the bill by the workload's clock. It hands off bub's tape every `handoff` steps."""

    def __init__(self, workload, handoff):
        self.turns, self.handoff = WORKLOADS[workload], handoff
        self.files = files_of(self.turns)
        self.second, self.billing = 0, True
        self.cache = PromptCache(lambda: self.second)
        self.fewest = self.probed = None
        self.request, self.script = None, self._script()

    def answer(self, path, body):
        self.request, billing = json.loads(body), self.billing
        if asks_for_summary(self.request):
            said, billing = prose(SUMMARY, chance), True
        else:
            said = next(self.script)
        if billing:
            self.cache.bill(format_of(self.request), self.request)
        return reply(path, self.request, said)

    def stats(self):
        bills = self.cache.bills
        billed = (b.input + (CACHED - 1) * b.cached + (WRITTEN - 1) * b.written for b in bills)
        return {
            "billed": sum(billed),
            "cached": self.cache.cached_share,
            "requests": len(bills),
            "fewest": self.fewest,
            "probed": self.probed,
        }

    def _script(self):
        """Yields what the model says to each request of the conversation."""
        (reader,) = READERS.intersection(tool_names(self.request))
        number = 0
        for turn in self.turns:
            self.second = turn.second
            for step, _ in enumerate(turn.sizes):
                if self.handoff and step and step % self.handoff == 0:
                    yield Call("tape_handoff", json.dumps({"summary": prose(SUMMARY, chance)}))
                self._count_in_sight(number)
                number += 1
                yield Call(reader, json.dumps({"path": f"{number}.txt"}))
                assert _holds(self._last(), self.files[number]), f"Not read: {self._last()}"
            self._count_in_sight(number)
            if turn is self.turns[-1]:
                self.billing = False
                self.probed = yield from self._probe()
            yield prose(ANSWER, chance)

    def _count_in_sight(self, read):
        """Lowers `fewest` if the request holds fewer of the latest results, of those `read`."""
        shown = set(re.findall(r" ([0-9a-f]{16})", str(self.request)))
        latest = range(read, 0, -1)[: self.fewest]
        missing = (count for count, number in enumerate(latest) if tag_of(number) not in shown)
        self.fewest = next(missing, self.fewest)

    def _probe(self):
        """Uses whichever tool the contestant has for its own past, and says how that went."""
        text, tools = self.files[PROBED], tool_names(self.request)
        if _holds(self.request, text):
            return "in the request"
        if "reopen" in tools:
            yield Call("reopen", json.dumps({"id": f"read_file: {PROBED}.txt"}))
            if listed := re.search(r"([0-9a-f]{10}) read_file", str(self._last())):
                yield Call("reopen", json.dumps({"id": listed[1]}))
        elif "tape_search" in tools:
            yield Call("tape_search", json.dumps({"query": tag_of(PROBED)}))
            if spilled := re.search(r"handle: (\w+)", str(self._last())):
                yield Call("spill_read", json.dumps({"handle": spilled[1], "count": 4}))
        return "by a tool" if _holds(self._last(), text) else "lost"

    def _last(self):
        return last_message(self.request)


def _holds(value, text):
    """Whether the whole text is in a JSON value, however often it was escaped."""
    return text.replace("\\", "") in json.dumps(value).replace("\\", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--handoff", type=int, default=0)
    asyncio.run(listen(BilledModel(**vars(parser.parse_args()))))
