"""The command line in this process, with real files and real commands."""

import asyncio
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tamago.cli import app
from tamago.cli.sources import open_to_read


def command_line(*arguments, status=0, env=None):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env=env)
    assert done.exit_code == status, done.output
    return done


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def require_bubblewrap(workspace):
    async def mechanism():
        async with open_to_read() as tamago:
            return (await tamago.confining().availability(str(workspace))).mechanism

    if asyncio.run(mechanism()) != "bubblewrap":
        pytest.skip("needs bubblewrap")
