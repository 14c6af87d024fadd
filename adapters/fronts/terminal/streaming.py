"""Screens that show Markdown while it is being written."""

from collections.abc import Callable

from rich.console import Console
from rich.live import Live
from rich.text import Text

from tamago.adapters.fronts.terminal.markdown import laid_out, split_finished
from tamago.adapters.fronts.terminal.screen import Screen
from tamago.adapters.fronts.terminal.text import printable

LONGEST_PREVIEW = 4000
"""Characters of an unfinished block that are still laid out at every redraw."""


class MarkdownScreen(Screen):
    """Prints each block once it is finished. A subclass shows the `preview` of the rest."""

    streams = True

    def __init__(self, console: Console) -> None:
        self.console = console
        self._rest = ""
        self._parsed = 0

    def markdown(self, text: str) -> None:
        if text.strip():
            self.console.print(laid_out(text, self.console) + "\n", soft_wrap=True)

    def remark(self, text: str) -> None:
        self.markdown(text)

    def stream(self, piece: str) -> None:
        self._rest += piece
        # Parsing again only after it has grown by a tenth keeps a huge block's cost linear.
        if "\n" in piece and len(self._rest) > self._parsed * 1.1:
            finished, self._rest = split_finished(self._rest)
            self._parsed = len(self._rest)
            self.markdown(finished)

    def end_stream(self) -> None:
        rest, self._rest, self._parsed = self._rest, "", 0
        self.markdown(rest)

    def preview(self) -> Text:
        """The last lines of the unfinished block."""
        tail = self._rest[-LONGEST_PREVIEW:]
        text = laid_out(tail, self.console) if tail == self._rest else Text(printable(tail))
        lines = text.wrap(self.console, self.console.width)
        return Text("\n").join(list(lines)[-max(self.console.height // 2, 1) :])


class LiveScreen(MarkdownScreen):
    """Draws the preview itself, for commands that have no prompt on the screen."""

    def __init__(self) -> None:
        super().__init__(Console())
        self._live: Live | None = None

    def stream(self, piece: str) -> None:
        if self._live is None:
            self._live = Live(console=self.console, get_renderable=self.preview, transient=True)
            self._live.start()
        super().stream(piece)

    def end_stream(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
        super().end_stream()


class PromptScreen(MarkdownScreen):
    """Leaves the preview for the chat's prompt to draw."""

    def __init__(self, redraw: Callable[[], None]) -> None:
        super().__init__(Console())
        self._redraw = redraw

    def stream(self, piece: str) -> None:
        super().stream(piece)
        self._redraw()

    def drawn(self) -> str:
        """The preview as whole lines with colour codes."""
        with self.console.capture() as capture:
            if preview := self.preview():
                self.console.print(preview, soft_wrap=True)
        return capture.get()
