"""What a long task and a long chat are billed, beside the peers: `python -m benchmarks.bills`.

Each step of the task reads a different 8 kB file. The chat's turns are the short ones of
`benchmarks.peers`, a minute apart, with an hour's gap after every 20. The model caches by OpenAI's
rules, a cached token counts as 0.05 and a written one as 1.25, and summaries are billed too.
"""

import argparse
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import Contestant, add_python_option, install, instant_model, received
from benchmarks.workload import TASK_FILE, prose

SETTINGS = {
    "task": {
        "tamago": ["defaults"],
        "openai_agents": ["defaults"],
        "langgraph": ["defaults", "task-summaries"],
        "bub": ["defaults", "handoffs"],
    },
    "chat": {
        "tamago": ["timed"],
        "openai_agents": ["defaults", "ten-turns", "trimmer"],
        "langgraph": ["defaults", "chat-summaries"],
        "bub": ["defaults", "handoffs"],
    },
}
"""openai-agents' trimmer and session limit work between turns, so neither changes a task."""

HANDOFF = 30
"""The steps after which bub's model hands off its tape. They fill Tamago's working budget."""


def bill_of(workload, name, length, folder, python):
    options = ["--billed"]
    if workload == "task":
        options += [f"--steps={length}", f"--handoff={HANDOFF * name.endswith(':handoffs')}"]
        chance = random.Random(1)
        (folder / "workspace").mkdir(parents=True)
        for step in range(1, length + 1):
            (folder / "workspace" / f"{step}.txt").write_text(prose(TASK_FILE, chance))
    with instant_model(*options) as url:
        contestant = Contestant(name, url, folder, python)
        contestant.take(1 if workload == "task" else length)
        contestant.close()
        return received(url)


def compare(workload, length, folder, pythons):
    entries = {
        f"{name}:{setting}": python
        for name, python in pythons.items()
        for setting in SETTINGS[workload][name]
    }

    def measure(name):
        return bill_of(workload, name, length, folder / workload / name, entries[name])

    print(f"\n| The {workload} | Billed tokens | First row ÷ this | Cached | Largest | Requests |")
    print("|---" * 6 + "|")
    first = None
    with ThreadPoolExecutor(2) as pool:
        for name, bill in zip(entries, pool.map(measure, entries), strict=True):
            first = first or bill["billed"]
            print(
                f"| {name} | {bill['billed']:,.0f} | {first / bill['billed']:.2f} |"
                f" {bill['cached']:.0%} | {bill['largest']:,} | {bill['requests']} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SETTINGS["task"]))
    parser.add_argument("--length", type=int, default=200, help="the steps, and the turns")
    add_python_option(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pythons = {each: install(each, folder, arguments.python) for each in arguments.names}
        for workload in SETTINGS:
            compare(workload, arguments.length, folder, pythons)


if __name__ == "__main__":
    main()
