"""Joins the terminal to an open Tamago: the chat, and single turns."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from tamago.adapters.fronts.terminal.attaching import attached
from tamago.adapters.fronts.terminal.audience import (
    TerminalAudience,
    follow,
    on_signal,
    open_screen,
)
from tamago.adapters.fronts.terminal.chat import OWN_COMMANDS, TerminalChat
from tamago.adapters.fronts.terminal.input import read_pipe, read_prompt
from tamago.adapters.fronts.terminal.keyboard import Keyboard
from tamago.adapters.fronts.terminal.leftovers import mention_unfinished, take_up
from tamago.adapters.fronts.terminal.screen import Screen
from tamago.app import App
from tamago.application.background.delegating import delegated_by
from tamago.application.background.waking import Waking, every_second
from tamago.application.services import keep_running
from tamago.bootstrap import open_app
from tamago.domain.channels import checked_channel
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunStarted
from tamago.wiring.delegation import tasks
from tamago.wiring.models import key_advice
from tamago.wiring.schedules import scheduler

if TYPE_CHECKING:
    from tamago.adapters.fronts.terminal.prompt import Prompt

SHOWING_SECONDS = 5
HISTORY = 200
LONGEST_IN_HISTORY = 20_000

_NOT_UNDER_ASK = (
    "A background task goes on under `tamago serve`, in an open chat, or with `tamago resume`."
)


async def chat_by_line(app: App, channel: str, *, yes: bool) -> int:
    keyboard = Keyboard()
    chat = await open_chat(app, channel, open_screen(), yes=yes, piped=not keyboard.interactive)
    chat.gateway.serving = True
    await _show_results(chat)
    watching = asyncio.create_task(_watch_jobs(app, chat, chat.gateway.outbox.sweep))
    reading = asyncio.create_task(read_pipe(chat, keyboard))
    with on_signal(signal.SIGINT, lambda: chat.stop() or reading.cancel()):
        await asyncio.wait([reading])
        watching.cancel()
        await asyncio.wait([watching])
        # A job's end may have begun a turn while the last line was read.
        await chat.until(lambda: chat.over or reading.cancelled() or not chat.busy or chat.question)
    await chat.leave(stop=True)
    await _show_results(chat)
    return int(chat.failed)


async def chat_at_prompt(prompt: "Prompt", channel: str, *, yes: bool) -> None:
    from tamago.adapters.fronts.terminal.streaming import PromptScreen

    async with open_app() as app:
        screen = PromptScreen(prompt.redraw)
        prompt.commands = {c.name: c.summary for c in app.commands.table.values()} | OWN_COMMANDS
        prompt.remember(await _history(app, channel))
        chat = await open_chat(app, channel, screen, yes=yes, piped=False)
        app.chats.readiness.expect_turn()
        services = asyncio.gather(
            keep_running(chat.gateway.serve), scheduler(app).run(channel), _watch_jobs(app, chat)
        )
        reading = asyncio.create_task(read_prompt(chat, prompt, screen.drawn))
        with (
            on_signal(signal.SIGINT, chat.stop),
            on_signal(signal.SIGTERM, reading.cancel),
            on_signal(signal.SIGHUP, reading.cancel),
        ):
            await asyncio.wait([reading])
            services.cancel()
            await asyncio.gather(services, return_exceptions=True)
            # Only the user's own `,quit` stops a run. Otherwise it is left to be resumed.
            await chat.leave(stop=chat.over)


async def ask_once(
    app: App, text: str, channel: str, *, yes: bool, files: Sequence[str] = ()
) -> int:
    audience = TerminalAudience()
    here = app.here(RunStarted(input=""), yes=yes)
    message = Incoming(key="", role="owner", text=text, attachments=attached(files))
    message = message.but(workspace=here.workspace, approval=here.approval)
    await mention_unfinished(app.chats.recovery, channel, audience.screen)
    running = app.chats.start_turn(None, channel, [message], audience)
    status = await follow(running)
    if delegated_by(app.log, running.run.entries):
        audience.screen.note(_NOT_UNDER_ASK)
    return status


async def open_chat(
    app: App, channel: str, screen: Screen, *, yes: bool, piped: bool
) -> TerminalChat:
    here = partial(app.here, RunStarted(input=""), yes=yes)
    here()  # Wrong settings end the command now, not at each line.
    if advice := key_advice(app):
        screen.note(advice, "question")
    chat = TerminalChat(app.gateways, checked_channel(channel), here, screen, piped)
    await app.jobs.notice_endings(chat.channel)
    await take_up(chat)
    return chat


async def _show_results(chat: TerminalChat) -> None:
    """Shows what the channel is owed, such as the replies that `serve` made with no chat open."""
    await chat.gateway.outbox.sweep()
    await chat.gateway.outbox.settle(SHOWING_SECONDS)


async def _watch_jobs(app: App, chat: TerminalChat, *more: Callable[[], Awaitable[None]]) -> None:
    waking = Waking(app.jobs, app.chats)
    await every_second(
        partial(waking.in_open_chat, chat.gateway, chat.channel),
        partial(tasks(app).in_open_chat, chat.gateway, chat.channel, can_ask=not chat.piped),
        *more,
    )


async def _history(app: App, channel: str) -> list[str]:
    """Gives the lines typed earlier. They come from the log, so `forget` erases them too."""
    rows = await app.store.do(lambda: app.runs.latest(channel=channel, limit=HISTORY))
    typed = (each.input for each in await app.starts(*rows) if type(each) is TurnStarted)
    return [line for line in typed if len(line) <= LONGEST_IN_HISTORY]
