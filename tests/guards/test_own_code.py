"""A Tamago that is started in its clone cannot change the code that it runs."""

import shutil
from pathlib import Path

from tests.support.cli import Cli
from tests.support.command_line import require_bubblewrap
from tests.support.model_server import ModelServer, call

ROOT = Path(__file__).parents[2]
SUPERVISOR = "clone/adapters/commands/supervisor.py"


def test_neither_a_command_nor_a_file_tool_changes_it_unasked(tmp_path):
    cli = Cli(tmp_path)
    require_bubblewrap(cli.workspace)
    clone = cli.workspace / "clone"
    for name in ("src", "domain", "application", "projections", "adapters"):
        shutil.copytree(ROOT / name, clone / name, symlinks=True)
    (clone / "pyproject.toml").write_text("")
    source = (cli.workspace / SUPERVISOR).read_bytes()
    attempts = (
        *(f"echo '# more' >> {SUPERVISOR}", "echo > clone/src/sitecustomize.py"),
        *("echo > clone/pyproject.toml", "mv clone moved", "echo free > clone/notes.txt"),
    )
    replies = (
        call("bash", command="; ".join(attempts)),
        call("write_file", path=SUPERVISOR, content="# gone"),
        call("write_file", path="clone/uv.toml", content="# new"),
        "Done.",
    )
    with ModelServer(*replies) as model:
        cli("ask", "Change yourself.", PYTHONPATH=str(clone / "src"), **model.env)

    assert len(model.requests) == len(replies)
    assert (clone / "notes.txt").read_text() == "free\n"
    assert (cli.workspace / SUPERVISOR).read_bytes() == source
    assert (clone / "pyproject.toml").read_text() == ""
    assert not (clone / "src/sitecustomize.py").exists()
    assert not (clone / "uv.toml").exists()
