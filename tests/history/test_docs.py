"""Runs the examples of the two pages."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tamago.cli import app

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def shell(command):
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "src").symlink_to(ROOT / "src")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("TAMAGO_TIMEZONE", "UTC")


def test_the_walk_through_goes_as_written(monkeypatch):
    _, *steps = re.split(r"^\$ ", "".join(blocks("time-travel.md", "console")), flags=re.MULTILINE)
    assert len(steps) > 10
    for step in steps:
        command, _, expected = step.partition("\n")
        program, *arguments = shlex.split(command)
        if program == "export":
            name = arguments[0].partition("=")[0]
            monkeypatch.setenv(name, shell(f"{command}; printf %s ${name}"))
            continue
        output = (
            CliRunner().invoke(app, arguments).stdout if program == "tamago" else shell(command)
        )
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", expected)))
        assert re.fullmatch(pattern, output, re.DOTALL), f"{command}\n{output}"


def test_the_example_tests_pass():
    Path("test_page.py").write_text("\n\n".join(blocks("testing.md", "python")))
    assert "5 passed" in shell("pytest -q --assert=plain test_page.py")
