import asyncio
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.workspace.output import Capture
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.redaction import MARKER, Redactor
from tamago.domain.text import OUTPUT_LIMIT
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls

KEY = "sk-QZQZQZQZQZQZQZQZQZQZQZ"
STUBBORN = "(trap '' TERM; echo $BASHPID >> pids; exec sleep 300) &"


@pytest.fixture
async def real(tmp_path):
    async with Scenario(tmp_path, real_shell=True, llm_api_key=KEY) as opened:
        yield opened
        assert "diverged" not in {verdict.result for verdict in await opened.replayed()}


async def bash(scenario, command, **more):
    scenario.model.will(calls("bash", command=command, **more), "Done.")
    assert (await scenario.when("go")).output == "Done."
    return scenario.then(ToolReturned)[0]


async def survivors(scenario):
    await asyncio.sleep(0.1)
    listing = await asyncio.create_subprocess_exec(
        *("ps", "-o", "stat=", "-p", ",".join((scenario.workspace / "pids").read_text().split())),
        stdout=asyncio.subprocess.PIPE,
    )
    return [state for state in (await listing.communicate())[0].split() if state[:1] != b"Z"]


async def test_a_users_command_replies_with_just_its_output(real):
    assert (await real.when(",bash echo hi")).output == "hi"
    assert real.model.requests == []


async def test_a_failed_command_gives_its_output_and_status(real):
    result = await bash(real, "echo out; echo err >&2; exit 3")
    assert result == ToolReturned(text="out\nerr\n[exit status 3]", ok=False)


async def test_a_command_runs_in_the_folder_it_names(real):
    (real.workspace / "sub").mkdir()
    assert Path((await bash(real, "pwd", cwd="sub")).text) == real.workspace / "sub"
    assert "No such file" in (await bash(real, "pwd", cwd="missing")).text


async def test_a_command_gets_no_input(real):
    assert await bash(real, "cat") == ToolReturned(text="")


async def test_a_background_child_neither_holds_the_command_nor_dies_with_it(real):
    child = "(until [ -e go ]; do sleep 0.01; done; echo late; touch alive) &"
    assert (await bash(real, f"{child} echo ok")).text == "ok"
    assert (await bash(real, "touch go; until [ -e alive ]; do sleep 0.01; done")).ok


async def test_a_timeout_ends_every_process_of_an_endless_command(tmp_path):
    async with Scenario(tmp_path, real_shell=True, command_timeout=0.5) as scenario:
        own_group = "set -m; sleep 300 & echo $! >> pids; set +m;"
        result = await bash(scenario, f"{own_group} {STUBBORN} yes")
        assert "TAMAGO_COMMAND_TIMEOUT" in result.text
        assert not result.ok
        assert len(result.text.encode()) <= OUTPUT_LIMIT
        assert await survivors(scenario) == []


async def test_stopping_a_run_ends_a_child_that_ignores_sigterm(real):
    started = real.app.here(TurnStarted(input=f",bash {STUBBORN} wait"))
    running = real.app.runner.start(started, "cli")
    while not (real.workspace / "pids").exists():
        await asyncio.sleep(0.01)
    running.run.stop()
    assert (await running.ended).status == "stopped"
    assert await survivors(real) == []


async def test_bytes_that_are_not_text_are_shown_and_the_next_turn_works(real):
    assert (await bash(real, r"printf 'a\xff\x00b'")).text == "a\ufffd\ufffdb"
    assert (await bash(real, "echo \0")).text.endswith("NUL character.")


async def test_commands_get_only_the_secrets_they_are_allowed(tmp_path, monkeypatch):
    variables = {"TAMAGO_LLM_API_KEY": KEY, "OPENAI_API_KEY": "short", "ALIAS": f"https://{KEY}@x"}
    for name, value in (variables | {"GITHUB_TOKEN": "ghp_0123456789abc", "PLAIN": "x"}).items():
        monkeypatch.setenv(name, value)
    allowed = "GITHUB_TOKEN,TAMAGO_LLM_API_KEY"
    async with Scenario(tmp_path, real_shell=True, tool_env=allowed) as scenario:
        names = "|".join([*variables, "GITHUB_TOKEN", "PLAIN"])
        result = await bash(scenario, f"env | grep -E '^({names})=' | sort")
    assert result.text == f"GITHUB_TOKEN={MARKER}\nPLAIN=x"


async def test_a_printed_key_reaches_no_request_and_no_event(real):
    (real.workspace / "keys").write_text(f"key={KEY}")
    assert (await bash(real, "cat keys")).text == f"key={MARKER}"
    assert KEY not in repr(real.model.requests) + repr(real.entries)


@given(
    st.integers(0, 40),
    st.sampled_from([KEY, "🥚"]),
    st.integers(300, 9000),
    st.integers(999, 70000),
)
def test_no_cut_leaves_part_of_a_key_or_a_character(shift, piece, times, chunk):
    data = ("." * shift + piece * times + "." * shift).encode()
    capture = Capture(Redactor([KEY]))
    for start in range(0, len(data), chunk):
        capture.add(data[start : start + chunk])
    text = capture.text()
    assert len(text.encode()) <= OUTPUT_LIMIT - 100
    assert not set(text.replace(MARKER, "")) & set("QZ\ufffd")
    assert MARKER in text or "🥚" in text
