"""Joins the terminal to an open Tamago: the chat, and single turns."""

import asyncio
import signal
from typing import TYPE_CHECKING

from tamago.adapters.fronts.terminal.audience import TerminalAudience, follow, on_signal
from tamago.adapters.fronts.terminal.chat import OWN_COMMANDS, Chat
from tamago.adapters.fronts.terminal.fronts import read_pipe, read_prompt
from tamago.adapters.fronts.terminal.keyboard import Keyboard
from tamago.adapters.fronts.terminal.listeners import Visitor
from tamago.adapters.fronts.terminal.screen import Screen, open_screen
from tamago.app import App
from tamago.bootstrap import open_app
from tamago.cli.resuming import awaits_approval, is_delivered, mention_lines, mention_unfinished
from tamago.domain.channels import checked_channel
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunStarted
from tamago.wiring.models import key_advice
from tamago.wiring.schedules import follow_schedules
from tamago.wiring.terminal import typed_lines

if TYPE_CHECKING:
    from tamago.adapters.fronts.terminal.prompt import Prompt

HISTORY = 200
LONGEST_IN_HISTORY = 20_000


async def chat_by_line(app: App, channel: str, *, yes: bool) -> int:
    keyboard = Keyboard()
    chat = await open_chat(app, channel, open_screen(), yes=yes, piped=not keyboard.interactive)
    reading = asyncio.create_task(read_pipe(chat, keyboard))
    with on_signal(signal.SIGINT, lambda: chat.stop() or reading.cancel()):
        await asyncio.wait([reading])
    await chat.leave(stop=True)
    return int(chat.failed)


async def chat_at_prompt(prompt: "Prompt", channel: str, *, yes: bool) -> None:
    from tamago.adapters.fronts.terminal.streaming import PromptScreen

    async with open_app() as app:
        screen = PromptScreen(prompt.redraw)
        prompt.commands = {c.name: c.summary for c in app.commands.table.values()} | OWN_COMMANDS
        prompt.remember(await _history(app, channel))
        chat = await open_chat(app, channel, screen, yes=yes, piped=False)
        app.audiences[channel.partition("/")[0]] = lambda _: Visitor(chat)
        schedules = asyncio.create_task(follow_schedules(app, channel, screen.markdown))
        reading = asyncio.create_task(read_prompt(chat, prompt, screen.drawn))
        with (
            on_signal(signal.SIGINT, chat.stop),
            on_signal(signal.SIGTERM, reading.cancel),
            on_signal(signal.SIGHUP, reading.cancel),
        ):
            await asyncio.wait([reading])
            schedules.cancel()
            await asyncio.wait([schedules])
            # Only the user's own `,quit` stops a run. Otherwise it is left to be resumed.
            await chat.leave(stop=chat.over)


async def ask_once(app: App, text: str, channel: str, *, yes: bool) -> int:
    audience = TerminalAudience()
    started = app.here(TurnStarted(input=text), yes=yes)
    await mention_unfinished(app, channel, audience.screen)
    return await follow(app.runner.start(started, channel, audience))


async def open_chat(app: App, channel: str, screen: Screen, *, yes: bool, piped: bool) -> Chat:
    """It begins with what the channel's last chat left: unfinished runs, then waiting lines."""

    def turn(line: str) -> RunStarted:
        return app.here(TurnStarted(input=line), yes=yes)

    turn("")  # Wrong settings end the command now, not at each line.
    if advice := key_advice(app):
        screen.note(advice, "question")
    lines = typed_lines(app)
    chat = Chat(app.runner, lines, checked_channel(channel), turn, screen, piped=piped)
    # A pipe leaves an approval open, and what was typed behind that must not overtake it.
    held_up = piped and any([await awaits_approval(app, r) for r in await app.ownerless(channel)])
    left = [] if held_up else await lines.adopt(channel)
    await _resume_channel(app, chat, channel)
    if held_up:
        await mention_lines(app, channel, screen)
    chat.take_up(left)
    return chat


async def _resume_channel(app: App, chat: Chat, channel: str) -> None:
    for row in await app.ownerless(channel):
        parked = row.status == "parked"
        if parked and chat.piped:
            chat.screen.note(f"“{row.title}” awaits an answer: `tamago resume {row.id}`.")
        elif await is_delivered(app, row):
            await app.runner.resume(row.id, Visitor(chat))
        else:
            await chat.resume(row.id, row.title, parked=parked)


async def _history(app: App, channel: str) -> list[str]:
    """The log is the history: private, free of secrets, and erased by `forget`."""
    rows = await app.store.do(lambda: app.runs.latest(channel=channel, limit=HISTORY))
    typed = (each.input for each in await app.starts(*rows) if type(each) is TurnStarted)
    return [line for line in typed if len(line) <= LONGEST_IN_HISTORY]
