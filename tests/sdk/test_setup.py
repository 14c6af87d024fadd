"""`tamago setup`, and the file that it writes."""

import pytest

from tamago.adapters.saved_settings import read_saved, save
from tamago.domain.errors import UsageError
from tamago.domain.tools import ToolReturned
from tamago.settings import Settings
from tamago.testing import Scenario, calls
from tamago.wiring.telegram import TelegramSettings
from tests.support.bot_server import TOKEN, BotServer
from tests.support.cli import Cli
from tests.support.model_server import KEY, ModelServer, refusal

SAVED = {"llm_model": "openai:saved", "llm_api_key": "saved-key-0123456789"}


@pytest.fixture
def config(tmp_path):
    (tmp_path / "config").mkdir()
    return tmp_path / "config"


def test_setup_keeps_only_what_works_in_a_private_file(tmp_path):
    with ModelServer(refusal(401), "ready", "Hello.") as model, BotServer() as bot:
        cli = Cli(tmp_path, TAMAGO_TELEGRAM_API_BASE=bot.environment["TAMAGO_TELEGRAM_API_BASE"])
        answers = f"openai:mine {model.url}\n{KEY}\n{TOKEN}\n"
        assert cli("setup", input=answers).returncode == 1
        assert not read_saved(cli.config)
        said = cli.ok("setup", input=answers)
        assert KEY not in said
        assert read_saved(cli.config)["telegram_token"] == TOKEN
        assert (cli.config / "settings.env").stat().st_mode & 0o777 == 0o600
        assert cli.ok("ask", "hi") == "Hello.\n"
        assert (model.requests[-1].key, model.requests[-1].body["model"]) == (KEY, "mine")


@pytest.mark.parametrize(
    ("environment", "model", "key"),
    [
        ({}, "openai:saved", SAVED["llm_api_key"]),
        ({"TAMAGO_LLM_MODEL": "openai:other"}, "openai:other", SAVED["llm_api_key"]),
        ({"TAMAGO_LLM_API_KEY": "exported"}, "openai:saved", "exported"),
        ({"OPENAI_API_KEY": "exported"}, "openai:saved", None),
        ({"TAMAGO_LLM_MODEL": "deepseek:x"}, "deepseek:x", None),
        ({"TAMAGO_LLM_API_BASE": "http://127.0.0.1:1"}, "openai:saved", None),
    ],
)
def test_the_environment_wins_and_takes_no_saved_key_elsewhere(
    config, monkeypatch, environment, model, key
):
    save(config, SAVED)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    settings = Settings.load()
    assert settings.llm_model == model
    assert (settings.llm_api_key and settings.llm_api_key.get_secret_value()) == key
    assert SAVED["llm_api_key"] in settings.secrets


def test_a_write_that_fails_leaves_the_old_settings_and_no_copy_of_a_key(config):
    save(config, SAVED)
    before = {path: path.read_bytes() for path in config.glob("*") if path.is_file()}
    with pytest.raises(UnicodeError):
        save(config, {"telegram_token": "\ud800"})
    assert {path: path.read_bytes() for path in config.glob("*") if path.is_file()} == before


def test_a_file_edited_by_hand_is_read_and_its_other_lines_stay(config):
    text = '\ufeff# mine\r\n\r\nexport tamago_telegram_allow_users = "1, 2"\r\nTAMAGO_LLM_MODEL=a:b'
    (config / "settings.env").write_bytes(text.encode())
    save(config, {"llm_model": "openai:x", "llm_api_key": "a'b\\n${HOME}#"})
    assert read_saved(config)["llm_api_key"] == "a'b\\n${HOME}#"
    assert Settings.load().section(TelegramSettings).telegram_allow_users == (1, 2)
    assert "# mine" in (config / "settings.env").read_text()


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("just words", "env:3: Write"),
        ("PATH=/x", "Export PATH"),
        ("TAMAGO_MAX_LOOPS=x", "env: TAM"),
    ],
)
def test_a_wrong_line_is_named(config, line, reason):
    (config / "settings.env").write_text(f"# mine\n\n{line}\n")
    with pytest.raises(UsageError, match=reason):
        Settings.load()


async def test_file_tools_can_neither_read_nor_change_it(config, tmp_path):
    path = save(config, SAVED)
    async with Scenario(tmp_path) as scenario:
        (scenario.workspace / "link").symlink_to(path)
        tries = calls("read_file", calls("write_file", path=str(path), content="x"), path="link")
        scenario.model.will(tries, "Done.")
        await scenario.when("go")
        assert ["Tamago's keys" in each.text for each in scenario.then(ToolReturned)] == [True] * 2
    assert read_saved(config) == SAVED


def test_a_misspelt_setting_is_named_wherever_it_is_set(tmp_path, config):
    save(config, {"daily_budget": "5", "log_level": "debug", "web_allow": "nas"})
    done = Cli(tmp_path)("schedules", TAMAGO_APROVAL="ask", TAMAGO_GIT="rw", TAMAGO_XYZZY="1")
    assert done.returncode == 0
    assert done.stderr.splitlines() == [
        "TAMAGO_APROVAL is no setting, so it is ignored. Did you mean TAMAGO_APPROVAL?",
        f"TAMAGO_DAILY_BUDGET in {config}/settings.env is no setting, so it is ignored. "
        "Did you mean TAMAGO_DAILY_BUDGET_USD?",
        "TAMAGO_XYZZY is no setting, so it is ignored. docs/settings.md lists them.",
        "There are no schedules.",
    ]
