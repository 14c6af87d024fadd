"""Times the time-travel commands: `python -m benchmarks.timetravel [--events N ...]`."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ENVIRONMENT

COMMANDS = (
    "runs",
    "runs --status failed",
    "runs --search no-such-text",
    "runs show last --llm",
    "tape cli -n 20",
    "tape cli --search no-such-text",
    "replay last",
    "replay --all",
    "replay --channel cli --current",
    "export --channel cli -o cli.jsonl",
    "replay cli.jsonl",
    "forget last --yes",
    "forget --channel cli --yes",
)


def measure(folder: Path, command: str) -> str:
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "tamago", *command.split()],
        cwd=folder,
        env=ENVIRONMENT | {"TAMAGO_CONFIG_BASE": str(folder / "config")},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    last = "".join(process.stdout.read().splitlines()[-1:])
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, f"{command}: {last}"
    seconds, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
    remark = last if command.startswith("replay") else ""
    return f"{command:34} {seconds:7.2f} s {cpu:7.2f} s CPU {used.ru_maxrss >> 10:5} MiB  {remark}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[1000, 100_000])
    for events in parser.parse_args().events:
        with TemporaryDirectory() as name:
            # In a process of its own, since a child starts with its parent's peak memory.
            build = [sys.executable, "-m", "benchmarks.big_log", name, "--events", str(events)]
            subprocess.run(build, env=ENVIRONMENT, check=True, capture_output=True)
            print(f"\n{events:,} events")
            for each in COMMANDS:
                print(measure(Path(name), each), flush=True)
