"""A scratch clone with a home folder of its own, and the compose project that runs there."""

import os
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.model_server import KEY

ROOT = Path(__file__).resolve().parents[2]

COMPOSE = shlex.split(os.environ.get("COMPOSE", "docker compose"))

OVERRIDE = """\
services:
  tamago: {image: 'tamago:check', network_mode: host}
  prepare: {image: 'tamago:check'}
  ui: {image: 'tamago:check', ports: !override ['127.0.0.1:${UI_PORT}:8765']}
"""


class Deployment:
    def __init__(self, scratch, options, environment):
        self.clone, self.home, self.owner = scratch / "clone", scratch / "home", options.owner
        self.workspace = scratch / "notes" if options.elsewhere else self.clone
        self.config = self.home / ".tamago"
        for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
            (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, self.clone / name, follow_symlinks=False)
        self.home.mkdir()
        subprocess.run(["git", "init", "--quiet", self.workspace], check=True)
        (self.clone / "docker-compose.override.yml").write_text(OVERRIDE)
        (self.workspace / ".env").write_text(f"TAMAGO_LLM_API_KEY={KEY}\n")
        (self.workspace / "mine.txt").write_text("old\n")
        if self.owner != os.getuid():
            subprocess.run(["chown", "-Rh", f"{self.owner}:{self.owner}", scratch], check=True)
        inherited = {k: v for k, v in os.environ.items() if k.startswith(("PATH", "DOCKER_"))}
        self.environment = {"DOCKER_CONFIG": str(Path.home() / ".docker")} | inherited | environment
        self.environment |= {"HOME": str(self.home), "COMPOSE_PROJECT_NAME": scratch.name}
        # The boundary must hold with no guard before it. The later checks take the default.
        self.environment["TAMAGO_APPROVAL"] = "off"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.ui_port = self.environment["UI_PORT"] = str(free.getsockname()[1])
        if options.elsewhere:
            self.environment["TAMAGO_WORKSPACE"] = str(self.workspace)

    def compose(self, *arguments, check=True, **variables):
        done = subprocess.run(
            [*COMPOSE, *arguments],
            cwd=self.clone,
            env=self.environment | variables,
            input="",
            text=True,
            capture_output=True,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout if check else done.stdout + done.stderr

    @contextmanager
    def ui(self):
        """Starts the `ui` service as the docs say, and gives the link that it prints."""
        with subprocess.Popen(
            [*COMPOSE, "run", "--rm", "--service-ports", "-T", "ui"],
            cwd=self.clone,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as running:
            try:
                link = running.stdout.readline().strip()
                assert link.startswith("http://127.0.0.1:8765/"), link
                yield link.replace("8765", self.ui_port, 1)
            finally:
                running.terminate()

    def tamago(self, *arguments):
        return self.compose("exec", "-T", "tamago", "tamago", *arguments)

    def bash(self, command):
        return self.tamago("ask", f",bash exec 2>&1; {command}; true").strip()


def until(condition):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.5)
    return result
