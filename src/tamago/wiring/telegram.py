"""Wires Telegram. Its library is loaded only when the bot is needed."""

import re
from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from tamago.adapters.fronts.health import HealthFile
from tamago.adapters.fronts.telegram.front import TelegramFront
from tamago.adapters.lazy_imports import import_telegram
from tamago.app import App
from tamago.application.upkeep.checks import Finding
from tamago.domain.errors import UsageError
from tamago.settings import Numbers, Section
from tamago.wiring.conversation import switch_on

if TYPE_CHECKING:
    from tamago.adapters.fronts.telegram.bot import BotApi


class TelegramSettings(Section):
    telegram_allow_users: Numbers = ()
    telegram_api_base: str = Field("https://api.telegram.org", pattern=r"^https?://\S+$")
    telegram_poll_timeout: int = Field(30, ge=1, le=60)


def install(app: App) -> None:
    def owners() -> tuple[int, ...]:
        return app.settings.section(TelegramSettings).telegram_allow_users

    token, health = app.settings.telegram_token, HealthFile(app.settings.database, "Telegram")
    front = TelegramFront(partial(_connect, app), owners, app.commands, health)
    app.chats.fronts[front.name] = front
    app.checks.append(partial(_check, app, front))
    if token:
        # The part after the bot's id, which stays the same when the token is escaped in a URL.
        app.redactor.learn([token.get_secret_value().partition(":")[2]])
        switch_on(app, front)


def check_settings(app: App) -> None:
    """Checks the token and the proxy, and raises UsageError for what no retry would mend."""
    base, token = (
        app.settings.section(TelegramSettings).telegram_api_base,
        app.settings.telegram_token,
    )
    if not token:
        return
    from tamago.adapters.http import proxy_for

    proxy_for(base)
    if not re.fullmatch(r"[0-9]{1,18}:[\w-]+", token.get_secret_value(), re.ASCII):
        raise UsageError("TAMAGO_TELEGRAM_TOKEN is not a token. @BotFather's look like 12345:AbC.")


def _connect(app: App) -> "BotApi":
    import_telegram()
    from tamago.adapters.fronts.telegram.bot import BotApi

    check_settings(app)
    settings, token = app.settings.section(TelegramSettings), app.settings.telegram_token
    if token is None:
        raise UsageError("Telegram is off, as TAMAGO_TELEGRAM_TOKEN is empty.")
    api = BotApi(
        token.get_secret_value(), settings.telegram_api_base, settings.telegram_poll_timeout
    )
    app.closers.append(api.close)
    return api


async def _check(app: App, front: TelegramFront) -> list[Finding]:
    if not app.settings.telegram_token:
        return [Finding("Telegram", "ok", "off, as TAMAGO_TELEGRAM_TOKEN is empty")]
    return await front.check(app.chats.people)
