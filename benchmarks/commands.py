"""Every command and SDK call, on logs of several sizes: `python -m benchmarks.commands`.

`--events 100 1000000` picks the sizes, and `--only runs replay` the jobs whose names start so.
"""

import argparse
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ENVIRONMENT, instant_model
from benchmarks.workload import FILE_NAME
from tamago import Agent, builtin_tools

QUICK = 2
"""Seconds. A job that takes less is timed three times, and the best is shown."""

COMMANDS = (
    "ask hello",
    "runs",
    "runs --status failed",
    "runs --search no-such-text",
    "runs --json",
    "runs show last --llm",
    "runs diff last last",
    "runs retry last",
    "fork last --at model[1]",
    "tape cli -n 20",
    "tape cli --search no-such-text",
    "memory search 'class attribute'",
    "schedules",
    "usage",
    "resume",
    "doctor",
    "replay last",
    "replay --all",
    "replay --channel cli --current",
    "export --channel cli -o cli.jsonl",
    "replay cli.jsonl",
    "rebuild",
    "backup --force copy.db",
    "forget last --yes",
)
CHAT = (
    "hello",
    ",help",
    ",status",
    ",model",
    ",usage",
    ",trace",
    ",search class attribute",
    ",remember tea at five",
    ",schedules",
    ",bash true",
    ",undo",
    ",new",
)


def jobs(folder, url, agent):
    environment = ENVIRONMENT | {
        "TAMAGO_CONFIG_BASE": str(folder / "config"),
        "TAMAGO_LLM_API_BASE": url,
    }

    def command(line):
        argv = [sys.executable, "-m", "tamago", *shlex.split(line)]
        done = subprocess.run(argv, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 or line == "doctor", f"{line}: {done.stderr}"

    yield "SDK chat", lambda: agent.chat("hello")
    yield "SDK run_tools", lambda: agent.run_tools("hello", builtin_tools())
    yield "SDK tape", lambda: agent.tape("bench").chat("hello")
    yield "SDK memory.search", lambda: agent.memory.search("class attribute")
    for text in CHAT:
        yield f"chat {text}", lambda text=text: agent.ask(text)
    for line in COMMANDS:
        yield line, lambda line=line: command(line)


def seconds(job):
    times = []
    while len(times) < 3 and sum(times[:1]) < QUICK:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def measure(events, url, only):
    with TemporaryDirectory() as name:
        folder = Path(name)
        build = [sys.executable, "-m", "benchmarks.big_log", name, "--events", str(events)]
        subprocess.run(build, env=ENVIRONMENT, check=True, capture_output=True)
        (folder / FILE_NAME).write_text("A note.")
        with Agent(api_base=url, config_base=folder / "config", workspace=folder) as agent:
            agent.ask("hello")
            chosen = [job for job in jobs(folder, url, agent) if job[0].startswith(only)]
            return {name: seconds(job) for name, job in chosen}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--only", nargs="+", default=[""])
    options = parser.parse_args()
    with instant_model() as url:
        columns = [measure(events, url, tuple(options.only)) for events in options.events]
    print(f"{'milliseconds':34}", *(f"{events:>12,}" for events in options.events))
    for name in columns[0]:
        print(f"{name:34}", *(f"{column[name] * 1000:12,.1f}" for column in columns))
