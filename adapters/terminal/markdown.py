"""Markdown on a terminal, shown while it is being written."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import CodeBlock, Markdown, MarkdownElement, TableElement
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from tamago.adapters.terminal.screen import Screen
from tamago.adapters.terminal.text import printable

LONGEST_PREVIEW = 4000
"""Characters of an unfinished block that are still laid out at every redraw."""

# HTML and link definitions would be dropped from view, and `List<String>` looks like HTML.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 40})
_PARSER.enable(["strikethrough", "table"]).disable("reference")


class _Code(CodeBlock):
    """No margin or padding, so that code can be copied from the terminal as it is."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = self.text.plain.rstrip()
        text = Syntax(code, self.lexer_name, theme="ansi_dark").highlight(code)
        text.rstrip()
        text.no_wrap, text.justify = False, "default"
        yield text


class _Table(TableElement):
    """Wraps a cell that does not fit, where rich would cut it short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class Formatted(Markdown):
    """Markdown of which no text is lost, and in which a link shows where it leads."""

    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False, justify="default")
        self.parsed = _PARSER.parse(printable(text))
        for token in self.parsed:
            if token.children:
                token.children = list(_kept(token.children))


def _kept(tokens: Iterable[Token]) -> Iterable[Token]:
    for token in tokens:
        if token.type == "softbreak":
            yield Token("hardbreak", "br", 0)
        elif token.type == "image":
            yield Token("text", "", 0, content=printable(f"{token.content} ({token.attrs['src']})"))
        elif token.markup != "autolink":
            # Parsing turns an entity such as `&#x202e;` into the character itself.
            yield token.copy(content=printable(token.content))


def split_finished(text: str) -> tuple[str, str]:
    """The blocks that no later text can change, and the rest."""
    lines = text.split("\n")
    tokens = _PARSER.parse("\n".join(lines[:-1]).replace("\r", " "))
    last = max((token.map[0] for token in tokens if token.level == 0 and token.map), default=0)
    return "\n".join(lines[:last]), "\n".join(lines[last:])


class MarkdownScreen(Screen):
    """Prints each block once it is finished. A subclass shows the `preview` of the rest."""

    streams = True

    def __init__(self, console: Console) -> None:
        self.console = console
        self._rest = ""
        self._parsed = 0

    def markdown(self, text: str) -> None:
        if text.strip():
            self.console.print(self._laid_out(text) + "\n", soft_wrap=True)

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
        rest = self._rest
        text = Text(printable(rest[-LONGEST_PREVIEW:]))
        if len(rest) <= LONGEST_PREVIEW:
            text = self._laid_out(rest)
        lines = text.wrap(self.console, self.console.width)
        return Text("\n").join(list(lines)[-max(self.console.height // 2, 1) :])

    def _laid_out(self, markdown: str) -> Text:
        rows = self.console.render_lines(Formatted(markdown), pad=False)
        lines = [Text.assemble(*((part.text, part.style or "") for part in row)) for row in rows]
        for line in lines:
            line.rstrip()
        while lines and not lines[0]:
            del lines[0]
        text = Text("\n").join(lines)
        text.rstrip()
        return text


class LiveScreen(MarkdownScreen):
    """For commands that have no prompt on the screen."""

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
    """For the chat, whose prompt draws the preview."""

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
