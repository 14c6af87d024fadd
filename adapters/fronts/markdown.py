"""Markdown as text and spans. Whatever is not understood as markup stays as it was written."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from string import punctuation, whitespace
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from tamago.adapters.fronts.emphasis import unspaced_emphasis
from tamago.domain.chat.styled import Span, Styled

WIDEST_TABLE = 44
"""Columns. A phone wraps a wider grid, so it becomes a list of records."""

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.use(unspaced_emphasis)
_PARSER.disable(["autolink", "entity", "reference"])
_PARSER.normalizeLink = lambda url: url  # type: ignore[method-assign]

_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough", "heading": "bold"}
_WEB_URL = re.compile(r"https?://([\w-]+\.)+[\w-]+(:\d{1,5})?([/?#]\S*)?", re.ASCII)


def render(source: str) -> Styled:
    page = _Page()
    try:
        page.blocks(Node(_PARSER.parse(source)).children, "\n\n")
    except RecursionError:
        return Styled(source)
    # The parser drops a few things, such as spare table cells and very deep nesting.
    kept = page.text + "".join(span.detail for span in page.spans)
    lost = "".join(Counter(source) - Counter(kept)).strip(punctuation + whitespace)
    return Styled(source) if lost or not page.text.strip() else Styled(page.text, (*page.spans,))


class _Page:
    def __init__(self, *, links: bool = True) -> None:
        self.spans: list[Span] = []
        self._pieces: list[str] = []
        self._length = 0
        self._open: set[str] = set()
        self._indent = ""
        self._links = links

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def blocks(self, nodes: Sequence[Node], separator: str) -> None:
        for index, node in enumerate(nodes):
            self._write(separator if index else "")
            self._block(node)

    def inlines(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self._inline(node)

    def _block(self, node: Node) -> None:
        match node.type:
            case "fence" | "code_block":
                with self._styled("pre", node.info.strip()):
                    self._write(node.content.removesuffix("\n"))
            case "blockquote":
                with self._styled("blockquote"):
                    self.blocks(node.children, "\n\n")
            case "bullet_list" | "ordered_list":
                self.blocks(node.children, "\n")
            case "list_item":
                self._write(self._indent + (node.info + node.markup if node.info else "•") + " ")
                self._indent += "    "
                self.blocks(node.children, "\n")
                self._indent = self._indent[4:]
            case "table":
                rows = (row for part in node.children for row in part.children)
                self._table([[_cell(cell) for cell in row.children] for row in rows])
            case "hr":
                self._write("———")
            case _:
                self._inline(node)

    def _inline(self, node: Node) -> None:
        match node.type:
            case "text":
                self._write(node.content)
            case "softbreak" | "hardbreak":
                self._write("\n")
            case "code_inline":
                with self._styled("code"):
                    self._write(node.content)
            case "link" | "image":
                self._link(node, str(node.attrs.get("href") or node.attrs.get("src") or ""))
            case "strong" | "em" if node.markup == "__" or self._follows_digit():
                # Far more often `__init__` or `2*3*4` than emphasis.
                self._write(node.markup)
                self.inlines(node.children)
                self._write(node.markup)
            case _:
                with self._styled(_STYLES.get(node.type, "")):
                    self.inlines(node.children)

    def _link(self, node: Node, url: str) -> None:
        # One URL that Telegram dislikes would fail the whole message.
        clickable = self._links and node.children and _WEB_URL.fullmatch(url)
        with self._styled("text_link" if clickable else "", url):
            self.inlines(node.children)
        if url and not clickable:
            self._write(f" ({url})")

    def _table(self, rows: list[list[str]]) -> None:
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        if sum(widths) + 3 * (len(widths) - 1) <= WIDEST_TABLE or len(rows) == 1:
            lines = [" │ ".join(map(_padded, row, widths)).rstrip() for row in rows]
            lines.insert(1, "─┼─".join("─" * width for width in widths))
            with self._styled("pre"):
                self._write("\n".join(lines))
            return
        for index, row in enumerate(rows[1:]):
            first, *rest = (f"{h}: {c}" if h else c for h, c in zip(rows[0], row, strict=True))
            self._write("\n\n" if index else "")
            with self._styled("bold"):
                self._write(first)
            self._write("".join(f"\n{line}" for line in rest))

    @contextmanager
    def _styled(self, style: str, detail: str = "") -> Iterator[None]:
        start, outermost = self._length, style and style not in self._open
        self._open.add(style)
        yield
        if outermost:
            self._open.remove(style)
            if self._length > start:
                self.spans.append(Span(start, self._length, style, detail))

    def _follows_digit(self) -> bool:
        return bool(self._pieces) and self._pieces[-1][-1].isdigit()

    def _write(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._length += len(text)


def _cell(node: Node) -> str:
    page = _Page(links=False)
    page.inlines(node.children)
    return page.text


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))
