"""Joins the terminal to an open Tamago: the chat, and resuming."""

import asyncio
import signal
from typing import TYPE_CHECKING

from tamago.adapters.projects.progress import Progress
from tamago.adapters.terminal.audience import TerminalAudience, follow, on_signal
from tamago.adapters.terminal.chat import OWN_COMMANDS, Chat
from tamago.adapters.terminal.fronts import read_pipe, read_prompt
from tamago.adapters.terminal.keyboard import Keyboard
from tamago.adapters.terminal.listeners import Visitor
from tamago.adapters.terminal.screen import Screen, open_screen
from tamago.app import App
from tamago.bootstrap import open_app
from tamago.domain.channels import checked_channel
from tamago.domain.errors import TamagoError
from tamago.domain.events import RunStarted
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.turn import TurnStarted
from tamago.features.models import key_advice
from tamago.features.schedules import follow_schedules
from tamago.projections.runs import RunRow

if TYPE_CHECKING:
    from tamago.adapters.terminal.prompt import Prompt

HISTORY = 200
LONGEST_IN_HISTORY = 20_000


async def chat_by_line(app: App, channel: str, *, yes: bool) -> int:
    keyboard = Keyboard()
    chat = _chat(app, channel, open_screen(), yes=yes, piped=not keyboard.interactive)
    await _resume_channel(app, chat, channel)
    reading = asyncio.create_task(read_pipe(chat, keyboard))
    with on_signal(signal.SIGINT, lambda: chat.stop() or reading.cancel()):
        await asyncio.wait([reading])
    await chat.leave(stop=True)
    return int(chat.failed)


async def chat_at_prompt(prompt: "Prompt", channel: str, *, yes: bool) -> None:
    from tamago.adapters.terminal.streaming import PromptScreen

    async with open_app() as app:
        screen = PromptScreen(prompt.redraw)
        chat = _chat(app, channel, screen, yes=yes, piped=False)
        prompt.commands = {c.name: c.summary for c in app.commands.table.values()} | OWN_COMMANDS
        prompt.remember(await _history(app, channel))
        await _resume_channel(app, chat, channel)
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
            # Only the user's own `,quit` stops a run. After a signal it is left to be resumed.
            await chat.leave(stop=not reading.cancelled())


async def mention_unfinished(app: App, channel: str, screen: Screen) -> None:
    for row in await app.ownerless(channel):
        ways = f"`tamago resume {row.id}` finishes it, and the message `,stop` drops it"
        screen.note(f"Unfinished: “{row.title}”. {ways}.")


async def resume_runs(app: App, prefix: str | None) -> int:
    screen, keyboard = open_screen(), Keyboard()
    rows = [app.runs.find(prefix)] if prefix is not None else await app.ownerless()
    status = 0
    for row in rows:
        task = any(isinstance(started, TaskStarted) for started in await app.starts(row))
        audience = Progress(app.clock.now, keyboard) if task else TerminalAudience(screen, keyboard)
        if prefix is None and row.status == "parked" and await _is_delivered(app, row):
            screen.note(f"{row.id} is waiting for an answer in {row.channel}.")
        elif row.ended_at:
            screen.note(f"{row.id} has already ended: it is {row.status}.")
        elif running := await app.runner.resume(row.id, audience):
            screen.note(f"Resuming {row.id} in {row.channel}: {row.title}")
            status |= await (audience.follow if isinstance(audience, Progress) else follow)(running)
            if running.run.stopped:
                break
        elif prefix is not None:
            raise TamagoError(f"Another process is working on {row.id}.")
    if not rows:
        screen.note("There is nothing to resume.")
    return status


def _chat(app: App, channel: str, screen: Screen, *, yes: bool, piped: bool) -> Chat:
    def turn(line: str) -> RunStarted:
        return app.here(TurnStarted(input=line), yes=yes)

    turn("")  # Wrong settings end the command now, not at each line.
    if advice := key_advice(app):
        screen.note(advice, "question")
    return Chat(app.runner, checked_channel(channel), turn, screen, piped=piped)


async def _resume_channel(app: App, chat: Chat, channel: str) -> None:
    for row in await app.ownerless(channel):
        parked = row.status == "parked"
        if parked and chat.piped:
            chat.screen.note(f"“{row.title}” awaits an answer: `tamago resume {row.id}`.")
        elif await _is_delivered(app, row):
            await app.runner.resume(row.id, Visitor(chat))
        else:
            await chat.resume(row.id, row.title, parked=parked)


async def _history(app: App, channel: str) -> list[str]:
    """The log is the history: private, free of secrets, and erased by `forget`."""
    rows = await app.store.do(lambda: app.runs.latest(channel=channel, limit=HISTORY))
    typed = (each.input for each in await app.starts(*rows) if type(each) is TurnStarted)
    return [line for line in typed if len(line) <= LONGEST_IN_HISTORY]


async def _is_delivered(app: App, row: RunRow) -> bool:
    """Whether its result reaches its chat by another way, as a scheduled job's does."""
    return any(started.deliver for started in await app.starts(row))
