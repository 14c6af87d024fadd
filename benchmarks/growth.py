"""A long conversation: `python -m benchmarks.growth [--turns 10000]`.

Old and new conversations take their turns side by side, so the machine's moods cancel out.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.harness import Contestant, instant_model, received, resident_mib
from benchmarks.workload import PAYLOAD

SAMPLE = 20
"""One whole cycle of the window's growing and being cut back."""

ROUNDS = 5


def fsyncs_per_turn(url, folder):
    def count(turns):
        report = folder / f"strace-{turns}"
        tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", report]
        contestant = Contestant("tamago", url, folder / f"traced-{turns}", wrapper=tracer)
        contestant.take(turns)
        contestant.close()
        return report.read_text().count("sync(")

    return (count(300) - count(100)) / 200


def main(turns, url, folder):
    old, taken = Contestant("tamago", url, folder / "old"), 0
    for goal in (turns // 10, turns):
        while taken < goal:
            taken += len(old.take(100))
            received(url)
        early, late = [], []
        for round_ in range(ROUNDS):
            new = Contestant("tamago", url, folder / f"new-{goal}-{round_}")
            new.take(10)
            early += new.take(SAMPLE)
            late += old.take(SAMPLE)
            new.close()
        taken += len(late)
        early, late, memory = median(early), median(late), resident_mib(old.process.pid)
        print(f"turn 10: {early:.1f} ms; turn {goal:,}: {late:.1f} ms ({late / early:.2f} times)")
        print(f"  resident: {memory:.0f} MiB")
    print(f"disk ÷ payload: {old.close() / taken / PAYLOAD:.2f}")
    if shutil.which("strace"):
        print(f"fsyncs per turn: {fsyncs_per_turn(url, folder):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    with instant_model() as url, tempfile.TemporaryDirectory() as name:
        main(parser.parse_args().turns, url, Path(name))
