"""The installed daemon, with real signals."""

import os
import threading
from contextlib import contextmanager

import pytest

from tamago.domain.chat.turn import TurnStarted
from tests.support.bot_server import OWNER
from tests.support.cli import Cli
from tests.support.model_server import ModelServer, call


@pytest.fixture
def bot(bot_over_http, monkeypatch):
    monkeypatch.setenv("TAMAGO_TELEGRAM_ALLOW_USERS", str(OWNER))
    return bot_over_http


@contextmanager
def serving(cli, **env):
    with cli.start("serve", warm=True, **env) as process:
        try:
            yield process
        finally:
            process.kill()


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_kills_lose_nothing_stop_lasts_and_sigterm_is_clean(tmp_path, bot):
    release, reply = threading.Event(), "Re: confirmed, then killed"
    with ModelServer(otherwise=lambda seen: release.wait() and f"Re: {seen.user}") as model:
        cli = Cli(tmp_path, **bot.environment, **model.env, TAMAGO_APPROVAL="off")
        pid = cli.workspace / "pid"
        model.will(call("bash", command="echo $$ >> pid; exec sleep 300"))
        with serving(cli):
            bot.say("wait")
            child = int(bot.wait_for(lambda: pid.exists() and pid.read_text()))
            bot.say("/stop")
            bot.wait_for(lambda: not alive(child), timeout=10)
            bot.wait_for(lambda: bot.texts() == ["Stopped."])
            bot.say("confirmed, then killed")
            bot.wait_for(lambda: not bot.updates)

        asked = len(model.requests)
        with serving(cli):
            bot.wait_for(lambda: len(model.requests) > asked)
        release.set()

        with serving(cli, TAMAGO_LOG_LEVEL="debug") as process:
            bot.wait_for(lambda: reply in bot.texts())
            assert cli("health").returncode == 0
            assert "Another `tamago serve`" in cli("serve").stderr
            process.terminate()
            log = process.communicate(timeout=20)[1]
    assert process.returncode == 0
    assert "Traceback" not in log
    assert bot.token not in log
    assert [text for text in bot.texts() if "Stopped." not in text] == [reply]
    assert pid.read_text() == f"{child}\n"
    assert cli("health").returncode == 1


async def test_without_a_token_it_still_resumes_runs(scenario, tmp_path):
    run = await scenario.given(scenario.app.here(TurnStarted(input=",bash touch resumed")))
    with serving(Cli(tmp_path)) as process:
        assert "Telegram is off" in process.stderr.readline()
        next(line for line in process.stderr if f"Resumed run {run}" in line)
        process.terminate()
        assert process.wait() == 0
    assert (scenario.workspace / "resumed").exists()


@pytest.mark.parametrize("name", ["TAMAGO_TELEGRAM_TOKEN", "TAMAGO_TELEGRAM_ALLOW_USERS"])
def test_a_wrong_setting_is_named(tmp_path, bot, name):
    done = Cli(tmp_path, **bot.environment)("serve", **{name: "@nonsense"})
    assert (done.returncode, name in done.stderr) == (2, True)
