"""Wires Telegram. Its library and its use cases are loaded only when the bot is needed."""

import re
from functools import cached_property, partial
from typing import TYPE_CHECKING

from pydantic import Field

from tamago.adapters.fronts.telegram.health import HealthFile
from tamago.adapters.lazy_imports import import_telegram
from tamago.app import App, Finding
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.audience import Audience, Parked
from tamago.application.engine.run import Origin, Run
from tamago.application.telegram.people import People
from tamago.application.telegram.ports import BotError
from tamago.application.telegram.quotes import read_quote
from tamago.application.tools.tool import Parameters, TypedTool
from tamago.domain.agent.questions import AskPerson
from tamago.domain.engine.events import RunStarted
from tamago.domain.errors import Failed, UsageError
from tamago.domain.telegram.places import ROOT, Place, place_of
from tamago.domain.telegram.turn import AttachmentOpened, OpenAttachment, ReadQuote, sent_by
from tamago.domain.tools import Risk
from tamago.projections.telegram import PEOPLE, TELEGRAM, Chats
from tamago.projections.telegram_outbox import OUTBOX, Debts
from tamago.settings import Numbers, Section
from tamago.wiring import models, schedules, workspace

if TYPE_CHECKING:
    from tamago.application.telegram.gateway import Gateway
    from tamago.application.telegram.line import Line
    from tamago.application.telegram.media import Media


class TelegramSettings(Section):
    telegram_allow_users: Numbers = ()
    telegram_api_base: str = Field("https://api.telegram.org", pattern=r"^https?://\S+$")
    telegram_poll_timeout: int = Field(30, ge=1, le=60)


class _SendFile(Parameters):
    path: str
    caption: str = Field("", max_length=1024)


class _Unattended(Audience):
    """Only `serve` hears a chat's answers, so any other process leaves the question to it."""

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        raise Parked


def install(app: App) -> None:
    telegram = _Telegram(app)
    app.database.projections += [TELEGRAM, PEOPLE, OUTBOX]
    app.runner.performers[ReadQuote] = partial(read_quote, app.store)
    app.runner.performers[OpenAttachment] = telegram.open_attachment
    app.audiences[ROOT] = lambda channel: _Unattended()
    app.checks.append(telegram.check)
    if not app.settings.telegram_token:
        return
    # The part after the bot's id, which stays the same when the token is escaped in a URL.
    app.redactor.learn([app.settings.telegram_token.get_secret_value().partition(":")[2]])
    app.services.append(telegram.serve)
    description = "Send a file or image to this chat."
    tool = TypedTool("send_file", description, _SendFile, telegram.send_file, telegram.assess)
    app.toolbox.add(tool.name, tool, _to_chats)
    people = telegram.people
    app.commands.add(
        ChatCommand("start", "Say hello", _start, guests=True),
        ChatCommand("allow", "Admit someone", people.allow, "ID [guest|trusted|owner]"),
        ChatCommand("remove", "Remove someone", people.remove, "ID"),
        ChatCommand("users", "List who is admitted", people.listed),
    )


def check_settings(app: App) -> None:
    """Raises UsageError for what no retry would mend."""
    base, token = TelegramSettings.load().telegram_api_base, app.settings.telegram_token
    if not token:
        return
    from tamago.adapters.http import proxy_for

    proxy_for(base)
    if not re.fullmatch(r"[0-9]{1,18}:[\w-]+", token.get_secret_value(), re.ASCII):
        raise UsageError("TAMAGO_TELEGRAM_TOKEN is not a token. @BotFather's look like 12345:AbC.")


def _to_chats(origin: Origin) -> bool:
    started = origin.started
    return started.deliver and not started.guest and place_of(origin.channel) is not None


async def _cut_off(app: App, user: int) -> None:
    """Ends all that goes on in the user's private chat, and what they began in groups."""
    private = Place(user).channel
    for each in app.runner.running.values():
        if each.run.channel == private or sent_by(each.run.started, user):
            each.run.stop()
    for schedule in await schedules.listed(app, None):
        source = await app.store.do(partial(app.log.stream, schedule.source))
        if schedule.channel == private or any(sent_by(entry.event, user) for entry in source):
            await schedules.timetable(app).cancel(schedule)


async def _start(argument: str, run: Run) -> str:
    return "Hello! I am listening to you. Write, send a file or a voice note, or see /help."


class _Telegram:
    def __init__(self, app: App) -> None:
        self._app = app
        self._chats = Chats(app.database, app.log)

    @cached_property
    def people(self) -> People:
        owners = TelegramSettings.load().telegram_allow_users
        return People(self._app.store, self._chats, owners, partial(_cut_off, self._app))

    async def serve(self) -> None:
        app, health = self._app, HealthFile(self._app.settings.database)
        app.audiences[ROOT] = self._gateway.audience
        try:
            await self._gateway.serve(
                {c.name: c.summary for c in app.commands.table.values()}, health.report
            )
        finally:
            health.clear()

    async def open_attachment(self, effect: OpenAttachment, run: Run, at: str) -> AttachmentOpened:
        return await self._media.open(effect, run, at)

    def assess(self, order: _SendFile, run: Run) -> Risk | None:
        return workspace.places(self._app).read_risk(order.path, run.started.workspace)

    async def send_file(self, order: _SendFile, run: Run) -> str:
        from tamago.application.telegram.media import LARGEST_UPLOAD

        if not _to_chats(run.origin):
            raise Failed("This run has no Telegram chat to send a file to.")
        path = workspace.places(self._app).locate(order.path, run.started.workspace)
        data = await workspace.files(self._app).read(path, limit=LARGEST_UPLOAD)
        if not data:
            raise Failed(f"{path.name} is empty, and Telegram refuses empty files.")
        if run.redactor.text(text := data.decode("ascii", "ignore")) != text:
            raise Failed(f"{path.name} holds one of Tamago's secrets, so it was not sent.")
        await self._media.send(run, path.name, data, order.caption)
        return f"Sent {path.name}."

    async def check(self) -> list[Finding]:
        if not self._app.settings.telegram_token:
            return [Finding("Telegram", "ok", "off, as TAMAGO_TELEGRAM_TOKEN is empty")]
        from tamago.application.telegram.poller import PRIVACY_ADVICE

        try:
            me = await self._line.bot.identify()
        except (BotError, UsageError) as error:
            return [Finding("Telegram", "error", str(error))]
        warnings = [HealthFile(self._app.settings.database).problem()]
        warnings += [] if me.hears_groups else [PRIVACY_ADVICE]
        if not await self.people.has_owner():
            warnings.append("The bot has no owner. Open the link in the log of `tamago serve`.")
        found = [Finding("Telegram", "warning", text) for text in warnings if text]
        return [Finding("Telegram", "ok", f"the token is @{me.username}'s"), *found]

    @cached_property
    def _line(self) -> "Line":
        import_telegram()
        from tamago.adapters.fronts.telegram.bot import HttpBot
        from tamago.application.telegram.line import Line

        app, settings = self._app, TelegramSettings.load()
        check_settings(app)
        if app.settings.telegram_token is None:
            raise UsageError("Telegram is off, as TAMAGO_TELEGRAM_TOKEN is empty.")
        bot = HttpBot(
            app.settings.telegram_token.get_secret_value(),
            settings.telegram_api_base,
            settings.telegram_poll_timeout,
            app.redactor,
            app.commands.table,
        )
        line = Line(app.store, bot, self._chats, Debts(app.database, app.log))
        app.closers += [bot.close, line.close]
        return line

    @cached_property
    def _media(self) -> "Media":
        from tamago.application.telegram.media import Media

        app = self._app
        return Media(self._line, workspace.files(app).create, partial(models.transcribe, app))

    @cached_property
    def _gateway(self) -> "Gateway":
        from tamago.adapters.fronts.telegram.markdown import render
        from tamago.application.telegram.gateway import Gateway

        app = self._app
        here = app.here(RunStarted(input=""))
        gateway = Gateway(self._line, app.runner, here=here, render=render, people=self.people)
        app.closers.append(gateway.finish_deliveries)
        return gateway
