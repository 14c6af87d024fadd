"""Lines from standard input, read without holding up the event loop."""

import asyncio
import os
import termios
import threading
from concurrent.futures import Future
from functools import cached_property
from typing import TextIO

from tamago.application.engine.runner import MAX_INPUT, check_length


class Keyboard:
    def __init__(self) -> None:
        self.interactive = os.isatty(0)
        self._reading: Future[str] | None = None

    async def line(self) -> str | None:
        """Reads a line, or None at the end of the input. Cancelling this loses no line."""
        if self._reading is None:
            self._reading = Future()
            # A daemon, since a read that never returns must not keep the process alive.
            threading.Thread(target=self._read, args=[self._reading], daemon=True).start()
        line = await asyncio.shield(asyncio.wrap_future(self._reading))
        # What follows a line that is too long is the rest of it, so no more is read.
        check_length(line.rstrip("\n"))
        self._reading = None
        return line.rstrip("\n") if line else None

    def discard_typed(self) -> None:
        """Drops what was typed before a question appeared, which is no answer to it."""
        if self.interactive:
            termios.tcflush(0, termios.TCIFLUSH)

    @cached_property
    def _input(self) -> TextIO:
        # Not sys.stdin, whose lock Python needs when it exits.
        return open(0, encoding="utf-8-sig", errors="replace", closefd=False)

    def _read(self, into: Future[str]) -> None:
        try:
            into.set_result(self._input.readline(MAX_INPUT + 1))
        except OSError:
            into.set_result("")
