"""Each test looks only at a process that it starts with a dummy key."""

import os
import subprocess
import sys

import pytest

from tests.support.cli import Cli

KEY = "sk-dummy-0123456789abcdef"
CONCEAL = "from tamago.adapters.process_hardening import conceal; conceal()"
IS_DUMPABLE = "import ctypes; print(ctypes.CDLL(None).prctl(3))"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It relies on /proc and prctl.")


@pytest.fixture(autouse=True)
def _in_an_empty_workspace(tmp_path, monkeypatch):
    (tmp_path / "workspace").mkdir()
    monkeypatch.chdir(tmp_path / "workspace")


def printed(*lines):
    # Linux allows a variable without a name, which cannot be set again.
    env = os.environb | {b"TAMAGO_LLM_API_KEY": KEY.encode(), b"ODD": b"\xff=", b"": b"x"}
    argv = ["env", "-i", *(b"=".join(pair) for pair in env.items()), sys.executable, "-c"]
    return subprocess.check_output([*argv, "\n".join(["import os", *lines])])


def test_a_child_finds_no_key_in_its_parents_environment():
    look = "os.system('cat /proc/$PPID/environ')"
    assert KEY.encode() in printed(look)
    assert KEY.encode() not in printed(CONCEAL, look)


def test_the_process_keeps_every_variable_and_hands_it_on():
    show = "os.system('printenv TAMAGO_LLM_API_KEY ODD')"
    assert printed(CONCEAL, show) == KEY.encode() + b"\n\xff=\n"


def test_its_memory_is_closed_to_its_own_user():
    assert printed(CONCEAL, IS_DUMPABLE) == b"0\n"


def test_the_sdk_leaves_the_program_that_embeds_it_as_it_was():
    imports = "from tamago import Agent; from tamago.testing import ScriptedModel"
    use = f"{imports}\nwith Agent(provider=ScriptedModel()) as llm: llm.ask(',bash true')"
    output = printed(use, "os.system('cat /proc/$PPID/environ')", IS_DUMPABLE)
    assert KEY.encode() in output
    assert output.endswith(b"\x001\n")


def test_a_command_finds_no_key_in_the_environment_of_the_tamago_that_runs_it(tmp_path):
    cli = Cli(
        tmp_path, cold=True, TAMAGO_LLM_API_KEY=KEY, TAMAGO_TELEGRAM_TOKEN=f"1:{KEY}", PLAIN="kept"
    )
    look = ",bash cat /proc/$PPID/environ 2>/dev/null | grep -ac dummy; echo $PLAIN"
    assert cli.ok("ask", look).split() == ["0", "kept"]
