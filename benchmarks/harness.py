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
_SETTINGS = ("TAMA", "OPENAI", "LANGSMITH", "LANGCHAIN", "BUB", "OTEL", "LOGFIRE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
ENVIRONMENT["PYTHONPATH"] = str(ROOT)

PACKAGES = {
    "tamago": [str(ROOT), "freezegun"],
    "openai_agents": ["openai-agents==0.30.*"],
    "langgraph": ["langgraph==1.3.*", "langgraph-checkpoint-sqlite", "langchain[openai]"],
    "bub": ["bub==0.5.*"],
    "bare_sdk": ["openai"],
}

BOUNDED = ("edges.db", "snapshots.db")
"""Tamago's stores that have a limit on their size, and so do not grow with the conversation."""


def install(name, folder, python):
    """Makes a contestant an environment of its own, and gives its interpreter."""
    environment = folder / f"{name}-env"
    subprocess.run(["uv", "venv", "-q", "--python", python, environment], check=True)
    command = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", environment]
    subprocess.run([*command, "--reinstall-package", "tamago", *PACKAGES[name]], check=True)
    return environment / "bin" / "python"


def add_python_option(parser):
    about = "the interpreter for all contestants; bub needs 3.12 or later"
    parser.add_argument("--python", default=sys.executable, help=about)


@contextmanager
def instant_model(*options, module="benchmarks.instant_model"):
    command = [sys.executable, "-m", module, *options]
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
        """The bytes that it leaves on disk, apart from bounded stores."""
        self.process.communicate()
        files = (path for path in self.data.rglob("*") if path.is_file())
        return sum(path.stat().st_size for path in files if not path.name.startswith(BOUNDED))


def resident_mib(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024
