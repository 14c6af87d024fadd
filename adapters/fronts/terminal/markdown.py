"""Lays out Markdown for a terminal, without losing any of its text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from tamago.adapters.fronts.emphasis import is_wide, unspaced_emphasis
from tamago.adapters.fronts.terminal.text import printable

# HTML and link definitions would be dropped from view, and `List<String>` looks like HTML.
_PARSER = MarkdownIt("commonmark", {"html": False}).use(unspaced_emphasis)
_PARSER.enable(["strikethrough", "table"]).disable(["reference", "entity", "text_join"])


def laid_out(markdown: str, console: Console) -> Text:
    """Formats Markdown. It stays plain if a letter would be lost, as from a table's spare cells."""
    source = printable(markdown)
    document = _Document(source)
    text = Text()
    for row in Segment.split_lines(console.render(document)):
        line = Text.assemble(*((part.text, part.style or "") for part in row))
        line.rstrip()
        text.append_text(line + "\n" if line or text else line)
    text.rstrip()
    languages = "".join(token.info for token in document.parsed if token.type == "fence")
    lost = Counter(source) - Counter(text.plain + languages)
    return Text(source.strip("\n")) if any(map(str.isalpha, lost)) else text


def split_finished(text: str) -> tuple[str, str]:
    """The blocks that no later text can change, and the rest."""
    lines = text.split("\n")
    tokens = _PARSER.parse("\n".join(lines[:-1]).replace("\r", " "))
    last = max((token.map[0] for token in tokens if token.level == 0 and token.map), default=0)
    return "\n".join(lines[:last]), "\n".join(lines[last:])


class _Code(CodeBlock):
    """No margin, and long lines left to the terminal, so that code can be copied as it is."""

    nested = False

    @classmethod
    def create(cls, markdown: Markdown, token: Token) -> Self:
        code = cls(token.info.partition(" ")[0] or "text", "ansi_dark")
        code.nested = token.level > 0
        return code

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = self.text.plain.rstrip()
        text = Syntax(code, self.lexer_name, theme=self.theme).highlight(code)
        text.rstrip()
        text.no_wrap, text.justify = not self.nested, "default"
        text.overflow = "fold" if self.nested else "ignore"
        yield text


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Table(TableElement):
    """Wraps a cell that does not fit, where rich would cut it short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Document(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False, justify="default")
        self.parsed = _PARSER.parse(text)
        for token in self.parsed:
            if token.children:
                token.children = list(_kept(token.children))


def _kept(tokens: Sequence[Token]) -> Iterator[Token]:
    """Keeps line breaks, backslashes, and the marks in `__init__.py` and `2*3*4`."""
    literal: list[bool] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("em_open", "strong_open"):
            near = before.content[-2:] if before else ""
            inside_word = near[-1:].isalnum() and not is_wide(near)
            literal.append(token.markup == "__" or inside_word)
        if token.type == "softbreak":
            yield Token("hardbreak", "br", 0)
        elif token.type == "image":
            yield _text(f"{token.content} ({token.attrs['src']})")
        elif token.type == "text_special":
            yield _text(token.markup)
        elif token.tag in ("em", "strong"):
            kept = literal[-1] if token.nesting == 1 else literal.pop()
            yield _text(token.markup) if kept else token
        elif token.markup != "autolink":
            # An autolink's text is percent-decoded, which can make a control character.
            yield token.copy(content=printable(token.content))


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)
