"""Which key goes to which base, and what is said about the settings."""

import subprocess
import sys

import pytest

from tamago.adapters.providers.endpoints import Endpoints
from tamago.adapters.providers.faults import missing_key
from tamago.adapters.providers.presets import split_model
from tamago.bootstrap import open_app
from tamago.domain.agent.model import ModelError
from tamago.domain.errors import UsageError
from tamago.domain.messages import ModelChoice
from tamago.settings import Settings
from tamago.testing import FakeClock, ScriptedModel
from tamago.wiring.models import transcribe
from tests.providers.helpers import answer
from tests.support.model_server import Raw, refusal

OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com"
VARIABLES = {
    "general": "TAMAGO_LLM_API_KEY",
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "role": "TAMA_MODEL_MY_ROLE_API_KEY",
    "http://general": "TAMAGO_LLM_API_BASE",
    "http://role": "TAMA_MODEL_MY_ROLE_BASE_URL",
    "http://provider": "TAMA_PROVIDER_OPENAI_BASE_URL",
    "http://ambient": "OPENAI_BASE_URL",
}
CHAT, FALLBACK = ModelChoice(name="openai:m"), ModelChoice(name="anthropic:m")
ROLE = CHAT.but(role="my-role")
PROJECT = ROLE.but(base_url="http://project")


@pytest.mark.parametrize(
    ("choice", "values", "base", "key"),
    [
        (CHAT, "general", OPENAI, "general"),
        (CHAT, "general openai", OPENAI, "openai"),
        (CHAT, "general openai http://general", "http://general", "general"),
        (CHAT, "openai http://general", "http://general", "openai"),
        (CHAT, "openai http://ambient", "http://ambient", "openai"),
        (CHAT, "general http://ambient", OPENAI, "general"),
        (CHAT, "general http://provider", "http://provider", "general"),
        (CHAT, "general http://general http://provider", "http://provider", ""),
        (FALLBACK, "general openai", ANTHROPIC, "general"),
        (FALLBACK, "openai", ANTHROPIC, ""),
        (FALLBACK, "general anthropic", ANTHROPIC, "anthropic"),
        (FALLBACK, "anthropic http://general", ANTHROPIC, "anthropic"),
        (FALLBACK, "general anthropic http://general", "http://general", "general"),
        (FALLBACK.but(role="my-role"), "general", ANTHROPIC, "general"),
        (ROLE, "role openai general http://role http://provider", "http://role", "role"),
        (PROJECT, "openai http://provider", "http://provider", "openai"),
        (PROJECT, "openai general http://general", "http://project", ""),
        (PROJECT, "openai role", "http://project", "role"),
        (PROJECT.but(role=""), "openai general", "http://project", ""),
        (PROJECT.but(trusted=True), "openai general", "http://project", "openai"),
        (PROJECT.but(trusted=True), "general http://general", "http://project", "general"),
    ],
)
def test_a_key_goes_only_where_it_was_meant_to(choice, values, base, key):
    environment = {VARIABLES[value]: value for value in values.split()}
    general = {
        name: environment.get(f"TAMAGO_LLM_API_{name.upper()}", "") for name in ("base", "key")
    }

    at = Endpoints(environment, CHAT.name, **general).resolve(choice)

    assert (at.base, at.key) == (base, key)


@pytest.mark.parametrize(("key", "sent"), [("sk-proj-123", ""), ("sk-ant-123", "sk-ant-123")])
def test_a_key_that_shows_its_provider_goes_to_no_other(key, sent):
    assert Endpoints({}, CHAT.name, key=key).resolve(FALLBACK).key == sent


def test_a_role_without_a_key_is_told_its_own_variable_for_a_local_model():
    at = Endpoints({}, CHAT.name).resolve(FALLBACK.but(role="my-role"))

    assert "export TAMA_MODEL_MY_ROLE=ollama:" in str(missing_key(at))


def test_the_sdks_key_argument_beats_the_environment():
    assert Endpoints({"OPENAI_API_KEY": "x"}, CHAT.name, key="given").resolve(CHAT).key == "given"


async def test_what_the_sdks_find_in_the_environment_stays_from_other_servers(
    server, model, monkeypatch
):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "ambient")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway-Key: ambient")
    server.will("Hi.")

    await answer(server, model)

    assert "ambient" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("llm_model", "gpt-4o"),
        ("llm_model", "acme:m"),
        ("llm_model", "openai:"),
        ("llm_fallback", "ollama:m,qwen"),
        ("llm_api_base", "localhost:8080"),
        ("llm_api_key", "sk-“curly”"),
    ],
)
async def test_a_malformed_setting_is_named_unless_the_caller_brings_a_provider(setting, value):
    settings = Settings.load(**{setting: value})

    with pytest.raises(UsageError, match=f"TAMAGO_{setting.upper()}"):
        open_app(settings)
    await open_app(settings, provider=ScriptedModel()).close()


def test_with_no_key_it_says_how_to_set_one_and_imports_no_sdk():
    code = """
import sys, tamago
with tamago.Agent() as agent:
    for text in (",model gpt-4o", ",model anthropic:c", ",model Ollama:q:8b", ",model default"):
        print(agent.ask(text).text)
    try:
        agent.chat("hi")
    except Exception as error:
        print(error, {"openai", "anthropic", "httpx2", "genai_prices"} & set(sys.modules))
"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True)

    malformed, keyless, changed, _, advice = said.split("\n", 4)
    assert "is not provider:model" in malformed
    assert "Set ANTHROPIC_API_KEY" in keyless
    assert "now uses `ollama:q:8b`" in changed
    assert "export TAMAGO_LLM_API_KEY=" in advice
    assert advice.endswith("ollama:qwen3:8b set()\n")


@pytest.mark.parametrize(
    ("routes", "levels", "text"),
    [
        ({"/models/m": Raw({"id": "m"})}, ["ok"], "TAMAGO_LLM_API_KEY"),
        ({"/models/m": Raw({"shutdown_date": "2031-04-01"})}, ["ok", "warning"], "2031-04-01"),
        ({"/models/m": Raw({"shutdown_date": "2027-04-01"})}, ["ok", "error"], "TAMAGO_LLM_MODEL"),
        ({"/models": Raw({"data": [{"id": "m"}, {"id": "n"}]})}, ["ok"], "openai:m"),
        ({"/models/m": refusal(401)}, ["error"], "TAMAGO_LLM_API_KEY"),
        ({}, ["warning"], "has no list of models"),
    ],
)
async def test_doctor_reports_the_key_and_the_shutdown_date(server, routes, levels, text):
    server.routes = routes
    async with open_app(
        Settings.load(llm_model="openai:m", **server.settings), clock=FakeClock()
    ) as app:
        found = [f for check in app.checks for f in await check() if f.subject == "Model"]

    assert [finding.level for finding in found] == levels
    assert text in found[-1].text


async def test_a_voice_note_is_uploaded_as_ogg(server):
    server.routes = {"/audio/transcriptions": Raw({"text": " Buy milk. "})}
    async with open_app(Settings.load(**server.settings)) as app:
        assert await transcribe(app, b"OggS-data", "voice/file_1.oga") == "Buy milk."

    [upload] = server.others
    assert all(part in upload.raw for part in (b'"audio.ogg"', b"gpt-transcribe", b"OggS-data"))


async def test_another_providers_key_is_not_tried_on_the_default_transcriber(server, monkeypatch):
    monkeypatch.setenv("TAMA_PROVIDER_OPENAI_BASE_URL", server.url)
    server.routes = {"/audio/transcriptions": refusal(401)}
    settings = Settings.load(llm_model="anthropic:c", llm_api_key="sk-ant-0123456789")

    async with open_app(settings) as app:
        with pytest.raises(ModelError, match="Set OPENAI_API_KEY"):
            await transcribe(app, b"OggS", "a.ogg")

    assert "sk-ant" not in server.others[0].key


@pytest.mark.parametrize("rest", ["claude-opus-4-6", "qwen/qwen3:free"])
def test_a_provider_written_with_a_slash_is_shown_with_its_colon(rest):
    with pytest.raises(UsageError, match=f"a colon after the provider: openrouter:{rest}"):
        split_model(f"openrouter/{rest}")
    assert split_model(f"openrouter:{rest}") == ("openrouter", rest)
