"""Wires the model providers."""

import os
from functools import partial

from pydantic import Field

from tamago.adapters.providers.checks import check_models
from tamago.adapters.providers.endpoints import Endpoints
from tamago.adapters.providers.faults import missing_key
from tamago.adapters.providers.local import LocalProvider
from tamago.adapters.providers.presets import split_model
from tamago.adapters.providers.transcription import USUAL_MODEL, transcriber, words_in
from tamago.app import App
from tamago.application.agent.performers import ModelCalls, read_setup_with_window
from tamago.application.upkeep.checks import Finding
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.setup import ReadSetup
from tamago.domain.errors import UsageError
from tamago.domain.messages import ModelChoice
from tamago.settings import Section, Settings


class ModelSettings(Section):
    llm_timeout: float = Field(180, gt=0, le=86_400)
    ollama_context: int | None = Field(None, ge=512, le=100_000_000)
    transcription_model: str = USUAL_MODEL


def install(app: App) -> None:
    performers = app.runner.performers
    if app.provider:
        performers[AskModel] = ModelCalls(app.provider).perform
        return
    provider = open_provider(app)
    app.checks.append(partial(_check, app))
    app.chats.readiness.steps.append(lambda: provider.prepare(app.setups.base.model))
    performers[AskModel] = ModelCalls(provider, provider.window).perform
    performers[ReadSetup] = partial(read_setup_with_window, performers[ReadSetup], provider.window)


def open_provider(app: App) -> LocalProvider:
    own = app.settings.section(ModelSettings)
    _validate(app.settings, own)
    provider = LocalProvider(endpoints(app.settings), own.llm_timeout, own.ollama_context)
    app.closers.append(provider.close)
    return provider


def endpoints(settings: Settings) -> Endpoints:
    """Gives what resolves a model to the base URL and the key that it is asked with."""
    key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else ""
    return Endpoints(
        os.environ, settings.llm_model, settings.llm_fallback, settings.llm_api_base or "", key
    )


def key_advice(app: App) -> str | None:
    """Says how to set a key, if the default model needs one and has none."""
    if app.provider:
        return None
    at = endpoints(app.settings).resolve(app.setups.base.model)
    return str(missing_key(at)) if at.lacks_key else None


async def transcribe(app: App, audio: bytes, filename: str) -> str:
    """Gives the words in a recording. Raises Failed, with a message that is fit to show."""
    own = app.settings.section(ModelSettings)
    chosen = own.transcription_model if "transcription_model" in own.model_fields_set else None
    at = transcriber(endpoints(app.settings), chosen, online=app.online)
    return app.redactor.text(await words_in(at, audio, filename, own.llm_timeout))


def _validate(settings: Settings, own: ModelSettings) -> None:
    for setting, name in (
        ("TAMAGO_LLM_MODEL", settings.llm_model),
        ("TAMAGO_TRANSCRIPTION_MODEL", own.transcription_model),
        *(("TAMAGO_LLM_FALLBACK", name) for name in settings.llm_fallback),
    ):
        try:
            split_model(name)
        except UsageError as error:
            raise UsageError(f"{setting}: {error}") from None
    for name in (settings.llm_model, *settings.llm_fallback):
        endpoints(settings).resolve(ModelChoice(name=name))


async def _check(app: App) -> list[Finding]:
    setup, today = app.setups.base, app.clock.now().date()
    places = map(endpoints(app.settings).resolve, (setup.model, *setup.fallbacks))
    return await check_models(places, today)
