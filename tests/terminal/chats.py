"""A chat in this process, and the installed command at a terminal."""

import asyncio
import os
import termios
from contextlib import contextmanager
from select import select

from tamago.adapters.fronts.terminal.screen import Screen
from tamago.cli import chatting


async def open_chat(scenario, *, channel="cli", piped=False):
    return await chatting.open_chat(scenario.app, channel, Screen(), yes=False, piped=piped)


async def say(chat, *lines):
    for line in lines:
        await chat.typed(line)
    await chat.until(lambda: not chat.busy or chat.question)


class Slow:
    """A reply that the model gives only once it is let go."""

    def __init__(self, reply):
        self.reply, self.asked, self.go = reply, asyncio.Event(), asyncio.Event()

    async def __call__(self, request):
        self.asked.set()
        await self.go.wait()
        return self.reply


async def busy_chat(scenario, first, *later):
    chat, slow = await open_chat(scenario), Slow(first)
    scenario.model.will(slow, *later)
    await chat.typed("first")
    await slow.asked.wait()
    return chat, slow


class Terminal:
    def __init__(self, process, file):
        self.process, self._file = process, file

    def read_until(self, awaited):
        seen = b""
        while awaited.encode() not in seen:
            seen += self._file.read(4096)
        assert b"\x1b[6n" not in seen, "it must not wait for the cursor's position"
        return seen.decode(errors="replace")

    def close(self):
        """The process has no controlling terminal, so no SIGHUP tells it."""
        self._file.close()

    def enter(self, text):
        """Types at a program that leaves the terminal in cooked mode."""
        self._file.write(text.encode())

    def press(self, keys):
        file = self._file
        # While it prints, the terminal is in cooked mode, where control keys never reach it.
        while termios.tcgetattr(file)[3] & termios.ICANON or select([file], [], [], 0.2)[0]:
            if select([file], [], [], 0.05)[0]:
                file.read(4096)
        file.write(keys.encode())


@contextmanager
def at_terminal(cli, *arguments, kind="xterm"):
    ours, theirs = os.openpty()
    with (
        os.fdopen(ours, "r+b", 0) as file,
        cli.start(*arguments, streams=theirs, warm=True, TERM=kind) as process,
    ):
        os.close(theirs)
        yield Terminal(process, file)
