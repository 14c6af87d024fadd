"""Reads and makes trees of files, and runs turns that change them."""

import os
import stat
import subprocess
from pathlib import Path

from tamago.application.ports import Exited


def tree(root):
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = stat.filemode(mode), content
    return found


def sh(scenario, script):
    """Changes the workspace as the user would."""
    subprocess.run(["sh", "-ec", script], cwd=scenario.workspace, check=True)


async def ran(scenario, script, **where):
    """A `,bash` turn that really runs, without the cost of a supervisor."""

    async def run(command, *, cwd):
        sh(scenario, command)
        return Exited("", 0)

    scenario.shell.run = run
    await scenario.when(f",bash {script}", **where)
    return scenario.run_id


async def reply(scenario, command, **where):
    return (await scenario.when(command, **where)).output
