"""The input line, which stays at the foot of the terminal while runs print above it.

It imports nothing of the engine, so that it can be shown before that has loaded.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout
from typing import Self, TextIO, cast

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app_session
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.patch_stdout import StdoutProxy

from tamago.adapters.fronts.terminal.screen import painted
from tamago.adapters.fronts.terminal.text import printable


class Prompt(Completer):
    """The input line. Typed lines gather in `lines`, where None means the terminal has closed."""

    def __init__(self) -> None:
        self.lines: asyncio.Queue[str | None] = asyncio.Queue()
        self._shown = asyncio.Event()
        self.commands: Mapping[str, str] = {}
        """Names and summaries, to complete."""
        self.above: Callable[[], str] = str
        """Whole lines, with colour codes, that are redrawn above the input."""
        self.label: Callable[[], str] = str
        self.interrupt: Callable[[], bool] = bool
        """Stops what is running, and says whether anything was."""
        # Each print would ask where the cursor is, and wait a second on a terminal that never says.
        if isinstance(output := get_app_session().output, Vt100_Output):
            output.enable_cpr = False
        self._session: PromptSession[str] = PromptSession(
            lambda: ANSI(self.above() + self._mark()),
            multiline=True,
            prompt_continuation="  ",
            completer=self,
            complete_while_typing=True,
            reserve_space_for_menu=4,
            key_bindings=self._keys(),
            erase_when_done=True,
            enable_suspend=True,
        )
        self._session.app.min_redraw_interval = 0.03
        self._session.app.after_render += lambda _: self._shown.set()

    @asynccontextmanager
    async def open(self, greeting: str) -> AsyncIterator[Self]:
        """Enters once the prompt is on the screen. Whatever is printed meanwhile goes above it."""
        print(painted(greeting, "quiet"))
        proxy = StdoutProxy(sleep_between_writes=0.01, raw=True)
        reading = asyncio.create_task(self._read())
        try:
            with redirect_stdout(cast(TextIO, proxy)), redirect_stderr(cast(TextIO, proxy)):
                await self._shown.wait()
                yield self
        finally:
            # The proxy hands its last text to this loop, which must still be turning.
            await asyncio.to_thread(proxy.close)
            reading.cancel()
            await asyncio.wait([reading])

    async def _read(self) -> None:
        try:
            await self._session.prompt_async(handle_sigint=False, set_exception_handler=False)
        except (EOFError, OSError):
            pass
        finally:
            # Ctrl-D and a closed terminal both end the input, and SIGHUP may come late or never.
            self.lines.put_nowait(",quit" if os.isatty(0) else None)
            self._shown.set()

    def redraw(self) -> None:
        self._session.app.invalidate()

    def remember(self, earlier: Iterable[str]) -> None:
        """Puts lines, oldest first, before those typed so far."""
        buffer = self._session.default_buffer
        buffer.history = InMemoryHistory([*map(printable, earlier), *buffer.history.get_strings()])
        buffer.reset(buffer.document)
        self.redraw()

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        typed = document.text_before_cursor.lower()
        for name, summary in self.commands.items():
            if typed and f",{name}".startswith(typed):
                yield Completion(f",{name}", -len(typed), display_meta=summary)

    def _mark(self) -> str:
        label = self.label()
        return painted(f"{label} > ", "question") if label else painted("> ", "action")

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        keys.add("enter")(self._enter)
        keys.add("c-c")(self._control_c)
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        return keys

    def _enter(self, event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if not (line := buffer.text).strip():
            return
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
            return
        buffer.reset(append_to_history=not self.label())
        print(self._mark() + printable(line).replace("\n", "\n  "))
        self.lines.put_nowait(line)

    def _control_c(self, event: KeyPressEvent) -> None:
        if self.interrupt():
            return
        if not event.current_buffer.text:
            print(painted("Ctrl-D or ,quit leaves the chat.", "quiet"))
        event.current_buffer.reset()
