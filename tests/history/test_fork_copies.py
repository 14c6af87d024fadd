"""A fork works in a copy of the workspace as it was, with real files and commands."""

import re
import stat
from pathlib import Path

import pytest

from tamago.adapters.workspace_copies import MOST_KEPT, ForkCopies, root_of
from tamago.domain.history.revisions import distrusted
from tamago.domain.messages import ModelChoice
from tamago.domain.patterns.project import Agent, Prompt
from tamago.domain.workspace_copies import aimed_at_copy
from tests.history.helpers import project, write
from tests.support.command_line import command_line, contents, require_bubblewrap
from tests.support.model_server import ModelServer, call


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "work/note", "one").parent)
    return tmp_path / "work"


def copy_in(done):
    return Path(re.search(r"copy of the workspace: (.*)", done.stderr)[1])


def recorded(work):
    """A turn that changes the note twice, with approvals off. The user then changes it again."""
    writes = [call("write_file", path="note", content=text) for text in ("two", "three")]
    with ModelServer(*writes, "Done.") as server:
        command_line("ask", "--yes", "count", env=server.env)
    write(work / "note", "today")


def test_a_fork_has_the_files_of_its_step_and_forget_removes_them(work):
    recorded(work)
    origin = re.search(r"\w{14}", command_line("runs").stdout)[0]
    edit = call("edit_file", path=f"{work}/note", old="two", new="forked")
    with ModelServer(edit, "Done.", edit, "Done.") as server:
        done = command_line("fork", "last", "--at", "model[2]", env=server.env)
        again = copy_in(command_line("runs", "retry", "last", env=server.env))
    copy = copy_in(done)
    assert (contents(copy), contents(work)) == ({"note": b"forked"}, {"note": b"today"})
    assert stat.S_IMODE(root_of(copy).stat().st_mode) == 0o700
    assert str(copy) not in str(server.requests[0].body)
    assert "today's" not in done.stderr
    assert command_line("replay", "--all").stdout == "3 runs replayed, 0 diverged\n"
    command_line("forget", origin, "--yes")
    assert (root_of(copy).exists(), again.exists()) == (False, False)


def test_live_takes_the_real_workspace(work):
    recorded(work)
    with ModelServer(call("write_file", path="note", content="live"), "Done.") as server:
        done = command_line("fork", "last", "--at", "model[2]", "--live", env=server.env)
    assert contents(work) == {"note": b"live"}
    assert "copy" not in done.stderr


@pytest.mark.parametrize("options", [(), ("--yes",)])
def test_commands_find_the_copy_at_the_recorded_path(work, options):
    require_bubblewrap(work)
    write(work / "script", f"echo script > {work}/by-script")
    recorded(work)
    before = contents(work)
    command = f"sh script; cat note > {work}/absolute; echo x > ../work/relative"
    with ModelServer(call("bash", command=command, cwd=str(work)), "Done.") as server:
        done = command_line("fork", "last", "--at", "model[1]", *options, env=server.env)
    made = contents(copy_in(done))
    assert (made["by-script"], made["absolute"], made["relative"]) == (b"script\n", b"one", b"x\n")
    assert contents(work) == before


def test_a_recording_made_without_approvals_reaches_nothing_outside_the_copy(work, tmp_path):
    recorded(work)
    command_line("export", "last", "-o", file := tmp_path / "run.jsonl")
    outside = write(tmp_path / "outside", "private")
    replies = (
        call("read_file", path=str(outside)),
        call("write_file", path=str(outside), content="x"),
        call("bash", command=f"cat {outside}; echo x > {outside}"),
        call("write_file", path=f"{work}/note", content="forked"),
    )
    with ModelServer(*replies, "Done.") as server:
        env = server.env | {"TAMAGO_CONFIG_BASE": str(tmp_path / "other")}
        done = command_line("fork", file, "--at", "model[2]", env=env)
    assert "the copy has today's files" in done.stderr
    assert (contents(copy_in(done)), contents(work)) == ({"note": b"forked"}, {"note": b"today"})
    assert outside.read_text() == "private"
    assert "private" not in server.requests[-1].results


def test_a_recorded_command_of_the_user_is_not_obeyed_unasked(work, tmp_path):
    command_line("ask", f",bash echo again >> {tmp_path}/outside")
    with ModelServer(otherwise="It failed.") as server:
        command_line("fork", "last", "--at", 1, env=server.env)
    assert (tmp_path / "outside").read_text() == "again\n"
    command_line("ask", ",new")
    assert "Add --yes" in command_line("fork", "last", "--at", 1, status=2).stderr


def test_a_project_is_copied_wherever_the_fork_is_started(work, tmp_path, monkeypatch):
    project(work)
    with ModelServer(otherwise="Fine.") as server:
        command_line("run", "a poem", env=server.env)
        monkeypatch.chdir(write(tmp_path / "elsewhere/file", "").parent)
        done = command_line("fork", "last", "--at", 1, env=server.env)
    assert contents(copy_in(done)) == contents(work)


def test_only_the_latest_copies_and_those_of_unfinished_runs_are_kept(tmp_path):
    copies, made = ForkCopies(tmp_path / "index", tmp_path / "copies", lambda: {"00"}), []
    for number in range(MOST_KEPT + 3):
        made.append(copies.new("/work"))
        write(made[-1] / "closed/file", "x").parent.chmod(0o500)
        copies.hand_over(made[-1], f"{number:02}")
    assert [copy.exists() for copy in made] == [True, False, False] + [True] * MOST_KEPT


@pytest.mark.parametrize(
    ("command", "aimed"),
    [
        ("cat /h/w/a >'/h/w/b'; cd /h/w", "cat R/h/w/a >'R/h/w/b'; cd R/h/w"),
        ('ls ~/w "$HOME/w/a" file:///h/w', 'ls R/h/w "R/h/w/a" file://R/h/w'),
        ("ls /h/w2 /h/w.old /x/h/w ~/ww R/h/w", "ls /h/w2 /h/w.old /x/h/w ~/ww R/h/w"),
    ],
)
def test_without_mounts_a_command_is_rewritten(command, aimed):
    root = "/tmp/tamago-copy-abcd1234"
    assert aimed_at_copy(command.replace("R", root), f"{root}/h/w", "/h") == aimed.replace(
        "R", root
    )


def test_a_recording_chooses_neither_where_keys_go_nor_which_variables_are_sent():
    model = ModelChoice(name="openai:x", base_url="http://elsewhere.invalid", trusted=True)
    prompts = (Prompt(name="AGENT", text="", model=model),)
    agent = distrusted(Agent(name="a", pattern="react", prompts=prompts, env=("TOKEN",)))
    assert (agent.env, agent.prompts[0].model) == ((), ModelChoice(name="openai:x"))
