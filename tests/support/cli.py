"""Runs the installed `tamago` command, with a config folder and a workspace of its own."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support import warm_start

PROGRAM = Path(sys.executable).with_name("tamago")

READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ")
"""Variables that only a new interpreter would obey."""


class Process(subprocess.Popen):
    def __exit__(self, failure, *details):
        """A test that fails or times out does not wait for the process."""
        if failure:
            self.kill()
        super().__exit__(failure, *details)


class WarmProcess(Process):
    """A command that skips its imports. `pid` is a stand-in's, and signals go to the command."""

    def __init__(self, argv, **options):
        reading, writing = os.pipe()
        stand_in, descriptors = warm_start.stand_in(writing)
        super().__init__([*stand_in, *argv], pass_fds=descriptors, **options)
        os.close(writing)
        with os.fdopen(reading) as told:
            self.command_pid = int(told.readline())

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.command_pid, number)


class Cli:
    """Keyword arguments are environment variables. The folders are those of `Scenario(folder)`.

    A call that is waited for skips Python's start and the imports, unless the command is `cold`.
    """

    def __init__(self, folder, *, cold=False, **env):
        self.cold = cold
        self.config, self.workspace = folder / "config", folder / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.env = {"TAMAGO_CONFIG_BASE": str(self.config), **env}

    def __call__(self, *arguments, input="", cwd=None, timeout=90, **env):
        """Runs it to its end, and gives `.returncode`, `.stdout` and `.stderr`."""
        if self.cold or any(name.startswith(READ_AT_START) for name in self.env | env):
            with self.start(*arguments, cwd=cwd, **env) as process:
                output = process.communicate(input, timeout)
            return subprocess.CompletedProcess(arguments, process.returncode, *output)
        argv, whole = [str(each) for each in (PROGRAM, *arguments)], os.environ | self.env | env
        where = cwd or self.workspace
        whole = {name: str(value) for name, value in whole.items()}
        done = warm_start.run(argv, input=input, cwd=where, env=whole, timeout=timeout)
        return subprocess.CompletedProcess(arguments, *done)

    def start(self, *arguments, cwd=None, streams=subprocess.PIPE, warm=False, **env):
        """The running process, with pipes for its three streams, or the descriptor given."""
        return (WarmProcess if warm else Process)(
            [PROGRAM, *map(str, arguments)],
            cwd=cwd or self.workspace,
            env=os.environ | self.env | env,
            stdin=streams,
            stdout=streams,
            stderr=streams,
            encoding="utf-8",
            start_new_session=True,
        )

    def ok(self, *arguments, **options):
        """The standard output of a command that must succeed."""
        done = self(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments, **options):
        return json.loads(self.ok(*arguments, "--json", **options))
