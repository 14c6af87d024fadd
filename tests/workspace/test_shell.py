import re
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.commands.output import KeptOutput
from tamago.adapters.commands.pieces import PIECE, Redacting
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.redaction import MARKER, Redactor
from tamago.domain.text import OUTPUT_LIMIT
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tests.support.processes import appeared, survivors
from tests.support.tools import use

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
        daemon = "(env -i setsid sleep 300 & echo $! >> pids);" * (sys.platform == "linux")
        result = await bash(scenario, f"{own_group} {daemon} {STUBBORN} yes")
        assert "TAMAGO_COMMAND_TIMEOUT" in result.text
        assert not result.ok
        assert len(result.text.encode()) <= OUTPUT_LIMIT
        assert await survivors(scenario) == []


async def test_stopping_a_run_ends_a_child_that_ignores_sigterm(real):
    started = real.app.here(TurnStarted(input=f",bash {STUBBORN} wait"))
    running = real.app.runner.start(started, "cli")
    await appeared(real.workspace / "pids")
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


async def test_a_command_may_ask_for_less_time_or_more_but_not_past_the_users_limit(tmp_path):
    async def timeouts(scenario, *wishes):
        for wish in wishes:
            await bash(scenario, "make", **wish)
        return [command.timeout for command in scenario.shell.started.values()]

    wishes = ({}, {"timeout": 5}, {"timeout": 900}, {"timeout": 1e9}, {"background": True})
    async with Scenario(tmp_path / "usual") as scenario:
        assert await timeouts(scenario, *wishes) == [600, 5, 900, 3600, None]
        assert "Nothing ran" in (await bash(scenario, "make", timeout=-1)).text
    async with Scenario(tmp_path / "limited", command_timeout=30) as scenario:
        assert await timeouts(scenario, *wishes) == [30, 5, 30, 30, None]


async def test_editors_pagers_and_prompts_do_not_wait(real, monkeypatch):
    for name in ("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_PAGER", "SSH_ASKPASS"):
        monkeypatch.setenv(name, "sleep 300;")
    git = "git -c user.name=a -c user.email=a@example.com -c core.editor='sleep 300;'"
    assert "-m" in (await bash(real, f"git init -q; {git} commit --allow-empty")).text
    asking = "echo url=https://example.com | git -c credential.helper= credential fill"
    assert "prompts disabled" in (await bash(real, asking)).text
    assert not (await bash(real, "read password < /dev/tty")).ok


async def test_a_pipeline_ends_quietly_and_new_files_keep_the_users_mode(real):
    assert await bash(real, "yes | head -1; touch made") == ToolReturned(text="y")
    (real.workspace / "usual").touch()
    assert len({path.stat().st_mode for path in real.workspace.iterdir()}) == 1


async def test_cut_output_can_be_read_on_to_its_end(real):
    shown = (await bash(real, "seq 12000")).text
    text = shown.partition("\n[… middle of 60,894 bytes cut")[0]
    while more := re.search(r"\n\[Read on .*id=(\S+), offset=(\d+)\.\]", shown):
        shown = (await use(real, "job", action="read", id=more[1], offset=int(more[2]))).text
        text = text.ljust(int(more[2]), "\n") + shown.partition("\n[Read on")[0]
    assert text.split() == [str(number) for number in range(1, 12001)]


async def test_output_on_disk_is_capped_private_and_redacted(real):
    (real.workspace / "key").write_text(KEY)
    halves = "head -c 9 key; sleep 0.05; tail -c +10 key"
    shown = (await bash(real, f"{halves}; yes | head -c 9000000; echo end")).text
    assert shown.startswith(f"{MARKER}y\n")
    assert "end\n[Read on" in shown
    kept = list((real.config / "commands").rglob("*"))
    data = b"".join(path.read_bytes() for path in kept if path.is_file())
    assert len(data) <= 5 * PIECE
    assert b"QZQZ" not in data
    assert not any(path.stat().st_mode & 0o077 for path in kept)
    (job,) = (real.config / "commands").glob("[!.]*")
    gap = await use(real, "job", action="read", id=job.name, offset=PIECE)
    assert gap.text.startswith(f"[Bytes {PIECE} to {5 * PIECE} were not kept.]")


@given(st.lists(st.sampled_from([KEY, KEY[:14], KEY[:5], "s", "🥚"])), st.integers(1, 40))
def test_a_stream_is_redacted_as_its_whole_would_be(parts, chunk):
    redactor, data = Redactor([KEY, KEY[:14]]), "".join(parts).encode()
    stream = Redacting([secret.encode() for secret in redactor.secrets], MARKER.encode())
    kept = [stream.add(data[start : start + chunk]) for start in range(0, len(data), chunk)]
    assert (b"".join(kept) + stream.rest()).decode() == redactor.text(data.decode())


@given(st.integers(0, 40), st.sampled_from([KEY, "🥚"]), st.integers(300, 9000))
def test_no_cut_leaves_part_of_a_key_or_a_character(shift, piece, times):
    output = KeptOutput({0: ("." * shift + piece * times + "." * shift).encode()}, Redactor([KEY]))
    for text, _ in (output.overview(), output.page(shift * 7)):
        assert len(text.encode()) <= OUTPUT_LIMIT - 500
        assert not set(text.replace(MARKER, "")) & set("QZ\ufffd")
        assert MARKER in text or "🥚" in text
