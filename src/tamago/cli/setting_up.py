"""The dialogue of `tamago setup`. Nothing is kept before it has been seen to work."""

import asyncio
import logging
import os
import sys
from contextlib import suppress

import typer

from tamago.adapters.fronts.telegram.front import TelegramFront
from tamago.adapters.fronts.terminal.text import printable
from tamago.adapters.providers.presets import PRESETS, split_model
from tamago.adapters.saved_settings import PREFIX, save
from tamago.app import App
from tamago.application.chat.front import FrontError
from tamago.bootstrap import open_app
from tamago.cli.common import tell
from tamago.domain.agent.sdk_calls import CallStarted
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.messages import ModelChoice
from tamago.settings import Settings
from tamago.wiring.models import endpoints

CHANNEL = "setup"

PAIRING_SECONDS = 600

_MODEL_HELP = f"""\
Which model? Write provider:model, where the provider is one of
  {", ".join(PRESETS)}.
For a server of your own, add its URL, as in: openai:qwen3 http://localhost:8080/v1"""

_BOT_HELP = "\nTo chat in Telegram too, send /newbot to @BotFather there, and paste its token."


def lacks_key() -> bool:
    settings = Settings.load()
    return endpoints(settings).resolve(ModelChoice(name=settings.llm_model)).lacks_key


def set_up() -> None:
    typer.echo(_MODEL_HELP)
    keep(_working_model())
    typer.echo(_BOT_HELP)
    if token := _working_token():
        keep({"telegram_token": token})
        with suppress(KeyboardInterrupt):
            asyncio.run(_pair(Settings.load(telegram_token=token)))
        typer.echo("The bot answers while `tamago serve` runs. docs/deploy.md shows how.")
    typer.echo("\nTamago is set up.")


def _working_model() -> dict[str, str]:
    now = Settings.load()
    offered = f"{now.llm_model} {now.llm_api_base or ''}".strip()
    while True:
        typed = typer.prompt("Model", default=offered).strip()
        model, _, base = typed.partition(" ")
        try:
            split_model(model)
            offered = typed
            known = Settings.load(llm_model=model, llm_api_base=base.strip() or _base_variable())
            at = endpoints(known).resolve(ModelChoice(name=model))
            or_else = "Enter keeps the one you have" if at.key else "Enter for none"
            key = ask_secret(f"API key for {at.address} ({or_else})")
            key = key or (known.llm_api_key.get_secret_value() if known.llm_api_key else "")
            values = {
                "llm_model": model,
                "llm_api_base": known.llm_api_base or "",
                "llm_api_key": key,
            }
            typer.echo(f"Asking {model} …")
            asyncio.run(_ask_model(values))
        except TamagoError as error:
            complain(error)
        else:
            typer.echo("The model answers.")
            return values


def _base_variable() -> str:
    return os.environ.get(f"{PREFIX}LLM_API_BASE", "")


async def _ask_model(values: dict[str, str]) -> None:
    """Makes a real call, which a key without credit fails too."""
    settings = Settings.load(**values, llm_fallback=(), max_retries=0)
    at = endpoints(settings).resolve(ModelChoice(name=settings.llm_model))
    if at.lacks_key:
        raise UsageError(
            f"{at.name} needs a key. A local model, such as ollama:qwen3:8b, does not."
        )
    async with open_app(settings) as app:
        started = app.here(CallStarted(input="Answer with the one word: ready"), yes=True)
        ended = await app.runner.start(started, CHANNEL).ended
    if not ended.succeeded:
        raise TamagoError(ended.output)
    if values["llm_api_key"] and at.key != values["llm_api_key"]:
        typer.echo(
            f"{at.key_setting} is set in your environment, and is used in place of this key."
        )


def _working_token() -> str:
    known = Settings.load().telegram_token
    while True:
        token = ask_secret(
            f"Bot token (Enter {'keeps the one you have' if known else 'skips this'})"
        )
        if not (token := token or (known.get_secret_value() if known else "")):
            return ""
        try:
            typer.echo(f"The token is @{asyncio.run(_bot_name(token))}'s.")
        except TamagoError as error:
            complain(error)
            known = None
        else:
            return token


async def _bot_name(token: str) -> str:
    async with open_app(Settings.load(telegram_token=token)) as app:
        try:
            return printable((await _telegram(app).api.identify()).username)
        except FrontError as error:
            raise TamagoError(app.redactor.text(str(error))) from None


async def _pair(settings: Settings) -> None:
    """Serves the bot until someone has opened its link. The poller logs that link."""
    async with open_app(settings) as app:
        front = _telegram(app)
        if await app.chats.people.has_owner(front):
            return
        if not sys.stdin.isatty() or (lock := app.locks.claim("serve")) is None:
            typer.echo("The bot has no owner yet. Start `tamago serve`, and open the link it logs.")
            return
        typer.echo("Waiting for you to pair the bot. Ctrl-C leaves that to `tamago serve`.")
        shown, log = logging.StreamHandler(sys.stdout), logging.getLogger("tamago")
        log.addHandler(shown)
        serving = asyncio.create_task(app.gateways.of(front).serve())
        try:
            for _ in range(PAIRING_SECONDS * 2):
                await asyncio.wait([serving], timeout=0.5)
                if serving.done() or await app.chats.people.has_owner(front):
                    break
            if await app.chats.people.has_owner(front):
                typer.echo("Paired: you are the bot's owner.")
                await asyncio.sleep(1.5)  # For its greeting. `serve` sends one that is left.
        finally:
            serving.cancel()
            await asyncio.wait([serving])
            log.removeHandler(shown)
            lock.release()


def _telegram(app: App) -> TelegramFront:
    front = app.chats.fronts[TelegramFront.name]
    assert isinstance(front, TelegramFront)
    return front


def keep(values: dict[str, str]) -> None:
    typer.echo(f"Saved in {save(Settings.load().config_base, values)}.")
    for name, value in values.items():
        if os.environ.get(variable := PREFIX + name.upper(), "").strip() not in ("", value):
            typer.echo(f"{variable} is set in your environment, which wins. Unset it to use this.")


def ask_secret(question: str) -> str:
    hidden = sys.stdin.isatty()
    return str(typer.prompt(question, "", hide_input=hidden, show_default=False)).strip()


def complain(error: TamagoError) -> None:
    """Shows an error before another try. Without a terminal there is none, so it raises."""
    if not sys.stdin.isatty():
        raise error
    tell(f"That did not work. {error}\n")
