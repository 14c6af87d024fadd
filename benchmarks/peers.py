"""Tamago beside its peers: `uv run --python 3.12 python -m benchmarks.peers`.

Each is installed in an environment of its own. They take turns in blocks, so that a busy moment
of the machine falls on all alike. A name may have a setting, as in `langgraph:twenty-turns`.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from benchmarks.chart import bar_chart
from benchmarks.harness import (
    PACKAGES,
    ROOT,
    Contestant,
    add_python_option,
    install,
    instant_model,
    received,
)
from benchmarks.workload import PAYLOAD

BLOCK, STARTS = 20, 5


def first_request(name, url, folder, python):
    contestant = Contestant(name, url, folder, python)
    contestant.take(1)
    contestant.close()
    stats = received(url)
    return stats["first_at"] - contestant.started_at, stats["first_bytes"]


def measure(names, turns, folder, python):
    packages = {name: name.partition(":")[0] for name in names}
    installed = {each: install(each, folder, python) for each in set(packages.values())}
    pythons = {name: installed[packages[name]] for name in names}
    with ExitStack() as stack:
        urls = {name: stack.enter_context(instant_model()) for name in names}
        starts = [
            {n: first_request(n, urls[n], folder / f"{n}-{round_}", pythons[n]) for n in names}
            for round_ in range(STARTS)
        ]
        running = {
            name: Contestant(name, urls[name], folder / name, pythons[name]) for name in names
        }
        times = {name: [] for name in names}
        for _ in range(turns // BLOCK):
            for name in names:
                times[name] += running[name].take(BLOCK)
        stats = {name: received(urls[name]) for name in names}
        return {
            name: {
                "ms per turn": median(times[name][turns // 2 :]),
                "disk ÷ payload": running[name].close() / (len(times[name]) * PAYLOAD),
                "s to first request": median(start[name][0] for start in starts),
                "first request, kB": starts[0][name][1] / 1000,
                "repeated prefix, %": 100 * stats[name]["repeated"] / stats[name]["bytes"],
                "mean ms per turn": mean(times[name][turns // 2 :]),
            }
            for name in names
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PACKAGES))
    parser.add_argument("--turns", type=int, default=500)
    parser.add_argument("--chart", type=Path, default=ROOT / "docs" / "images" / "peers.svg")
    add_python_option(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = measure(arguments.names, arguments.turns, Path(folder), arguments.python)
    columns = list(next(iter(results.values())))
    print("| |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for name, figures in results.items():
        print(f"| {name} |", " | ".join(f"{figure:.2f}" for figure in figures.values()), "|")
    arguments.chart.write_text(bar_chart(results, columns[:3]), "utf-8")


if __name__ == "__main__":
    main()
