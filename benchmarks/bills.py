"""What long work is billed, beside the peers: `python -m benchmarks.bills`.

Each step of the `task` reads a different 8 kB file. The turns of the `chat` are the short ones of
`benchmarks.peers`, a minute apart, with an hour's gap after every 20. `mixed` is a chat with random
files and silences. The model caches by OpenAI's rules, a cached token counts as 0.05 and a written
one as 1.25, and summaries are billed too.

Two columns say what a contestant keeps within the model's reach: the fewest of the latest results
that any request held, and how the third result can be had, whole, at the end.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.billed_work import WORKLOADS, files_of, floor_of
from benchmarks.harness import Contestant, add_python_option, install, instant_model, received

_CHAT = {
    "openai_agents": ["defaults", "ten-turns", "trimmer"],
    "langgraph": ["defaults", "chat-summaries"],
    "bub": ["defaults", "30-turns", "10-turns"],
}
SETTINGS = {
    "task": {
        "tamago": ["task"],
        "openai_agents": ["defaults"],
        "langgraph": ["defaults", "task-summaries"],
        "bub": ["defaults", "30-steps", "10-steps"],
    },
    "chat": {"tamago": ["chat"], **_CHAT},
    "mixed": {"tamago": ["mixed"], **_CHAT},
}
"""openai-agents' trimmer and session limit work between turns, so neither changes a task.

bub hands off its tape after so many turns or steps. Tamago's setting only sets its clock.
"""


def bill_of(workload, name, folder, python):
    turns, workspace = WORKLOADS[workload], folder / "workspace"
    workspace.mkdir(parents=True)
    for number, text in files_of(turns).items():
        (workspace / f"{number}.txt").write_text(text)
    steps, _, unit = name.partition(":")[2].partition("-")
    options = [workload, f"--handoff={steps if unit == 'steps' else 0}"]
    with instant_model(*options, module="benchmarks.billed_model") as url:
        contestant = Contestant(name, url, folder, python)
        contestant.take(len(turns))
        contestant.close()
        return received(url)


def compare(workload, folder, pythons):
    entries = {
        f"{name}:{setting}": python
        for name, python in pythons.items()
        for setting in SETTINGS[workload][name]
    }

    def measure(name):
        return bill_of(workload, name, folder / workload / name, entries[name])

    print(f"\nThe text of `{workload}` alone is {floor_of(WORKLOADS[workload]):,} tokens.\n")
    print("| Contestant | Billed | First row ÷ this | Cached | Requests | Latest | Third result |")
    print("|---" * 7 + "|")
    first = None
    with ThreadPoolExecutor(2) as pool:
        for name, bill in zip(entries, pool.map(measure, entries), strict=True):
            first = first or bill["billed"]
            latest = "all" if bill["fewest"] is None else bill["fewest"]
            print(
                f"| {name} | {bill['billed']:,.0f} | {first / bill['billed']:.2f} |"
                f" {bill['cached']:.0%} | {bill['requests']} | {latest} | {bill['probed']} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SETTINGS["task"]))
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add_python_option(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pythons = {each: install(each, folder, arguments.python) for each in arguments.names}
        for workload in arguments.workloads:
            compare(workload, folder, pythons)


if __name__ == "__main__":
    main()
