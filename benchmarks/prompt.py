"""Seconds until `tamago --help` ends, the chat's prompt shows, and its first command is answered.

uv run python -m benchmarks.prompt
"""

import os
import pty
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import instant_model

PROGRAM = Path(sys.executable).with_name("tamago")
ROUNDS = 7


def help_seconds() -> float:
    began = time.perf_counter()
    subprocess.run([PROGRAM, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def chat_seconds(folder: str, url: str) -> list[float]:
    ours, theirs = pty.openpty()
    env = os.environ | {"TAMAGO_CONFIG_BASE": folder, "TERM": "xterm"}
    env |= {"TAMAGO_LLM_API_KEY": "none", "TAMAGO_LLM_API_BASE": url}
    began, times, seen = time.perf_counter(), [], b""
    with subprocess.Popen([PROGRAM], stdin=theirs, stdout=theirs, stderr=theirs, env=env):
        for awaited, typed in ((b">", b",new\r"), (b"Started a new", b",quit\r")):
            while awaited not in seen:
                seen += os.read(ours, 4096)
            times.append(time.perf_counter() - began)
            os.write(ours, typed)
    os.close(ours)
    os.close(theirs)
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, instant_model() as url:
        rounds = [(help_seconds(), *chat_seconds(folder, url)) for _ in range(ROUNDS)]
    for name, times in zip(
        ("--help", "prompt", "first command"), zip(*rounds, strict=True), strict=True
    ):
        print(f"{name:14} median {median(times):.2f} s, best {min(times):.2f} s")


if __name__ == "__main__":
    main()
