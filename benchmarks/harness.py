"""Starts the instant model and the contestants, each in a process of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).parent.parent
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("TAMA", "OPENAI"))
} | {"PYTHONPATH": str(ROOT)}


@contextmanager
def instant_model():
    command = [sys.executable, "-m", "benchmarks.instant_model"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def received(url):
    with urlopen(f"{url}/stats") as response:
        return json.load(response)


class Contestant:
    def __init__(self, name, url, folder, python=sys.executable, wrapper=()):
        self.data = Path(folder, "data")
        self.started_at = time.time()
        self.process = subprocess.Popen(
            [*wrapper, python, "-m", "benchmarks.contestant", name, url, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=ENVIRONMENT,
        )

    def take(self, turns):
        print(turns, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def close(self):
        """The bytes that it leaves on disk."""
        self.process.communicate()
        return sum(path.stat().st_size for path in self.data.rglob("*") if path.is_file())


def resident_mib(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024
