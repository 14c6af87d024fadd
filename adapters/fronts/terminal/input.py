"""Feeds a chat from a pipe or from the prompt."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from tamago.adapters.fronts.terminal.chat import TerminalChat
from tamago.adapters.fronts.terminal.keyboard import Keyboard
from tamago.adapters.fronts.terminal.screen import painted
from tamago.domain.errors import UsageError

if TYPE_CHECKING:
    from tamago.adapters.fronts.terminal.prompt import Prompt


async def read_pipe(chat: TerminalChat, keyboard: Keyboard) -> None:
    """Sends each line as a turn, and reads the next only when that is answered."""
    while True:
        await chat.until(lambda: chat.over or not chat.busy or chat.question)
        try:
            if chat.over or (line := await keyboard.line()) is None:
                return None
        except UsageError as error:
            return chat.report(error)
        await chat.typed(line)


async def read_prompt(chat: TerminalChat, prompt: "Prompt", preview: Callable[[], str]) -> None:
    prompt.above = lambda: preview() + _status(chat)
    prompt.label = lambda: _label(chat)
    prompt.interrupt = chat.stop
    redrawing = asyncio.create_task(chat.until(prompt.redraw))
    try:
        while not chat.over and (line := await prompt.lines.get()) is not None:
            await chat.typed(line)
    finally:
        redrawing.cancel()


def _label(chat: TerminalChat) -> str:
    if chat.question is None:
        return ""
    return "allow?" if chat.question.asked.choices else "answer"


def _status(chat: TerminalChat) -> str:
    parts = ["Working… Ctrl-C stops it."] if chat.busy and not chat.question else []
    if chat.waiting:
        parts.append(f"{len(chat.waiting)} waiting to be sent.")
    if any(question.aside for question in chat.questions):
        parts.append("A question awaits your ,answer.")
    return painted(" ".join(parts), "quiet") + "\n" if parts else ""
