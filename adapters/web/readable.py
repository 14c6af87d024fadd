"""Turns HTML into Markdown that a model can read, a part at a time."""

import re
import time
from urllib.parse import parse_qs, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from tamago.adapters.web.hidden import HiddenParts
from tamago.domain.text import OUTPUT_LIMIT

DEEPEST = 150
"""Elements nested deeper than this are read as plain text, since the converter recurses."""

CPU_SECONDS = 3
"""A page that takes longer than this to convert is read as plain text."""

_BLOCKS = {"title", "header", "footer", "main", "aside", "address", "figure", "form", "center"}
_BLOCKS |= {"details", "summary", "fieldset", "legend"}
_NOT_PROSE = {"svg", "select", "nav", "iframe"}
_TABLE_PARTS = {"table", "thead", "tbody", "tfoot", "tr", "td", "th"}


def readable(html: str, url: str = "") -> str:
    """Gives what a reader would see of the HTML, as Markdown. `url` completes relative links."""
    return markdown(parsed(html), url)


def markdown(page: BeautifulSoup, url: str) -> str:
    """Gives a parsed page as Markdown, and alters the tree on the way."""
    if base := page.find("base", href=True):
        url = link_target(url, str(base["href"])) or url
    for link in page("a"):
        link.attrs = {"href": link_target(url, str(link.get("href", "#")))}
    for table in page("table"):
        if table.get("role") == "presentation" or table.find(["table", "pre", "h1", "h2"]):
            _unfold(table)
    for block in page(_BLOCKS):
        block.name = "div"
    try:
        text = _Converter().convert_soup(page)
    except TimeoutError:
        text = page.get_text("\n")
    lines = (line.rstrip() for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def parsed(html: str) -> BeautifulSoup:
    """Gives the page's tree without its hidden parts, menus and drawings."""
    # The comment keeps Beautiful Soup from warning that the text looks like XML or a URL.
    markup = "<!---->" + html.removeprefix("\ufeff")
    page = BeautifulSoup(markup.encode(errors="replace"), "lxml", from_encoding="utf-8")
    hidden = HiddenParts(page)
    waiting: list[tuple[Tag, int]] = [(page, 0)]
    too_deep = []
    while waiting:
        tag, depth = waiting.pop()
        if depth == DEEPEST:
            too_deep.append(tag)
        for child in list(tag.children):
            if isinstance(child, Tag) and (child.name in _NOT_PROSE or child in hidden):
                child.clear()
                child.name = "span"
            elif isinstance(child, Tag):
                waiting.append((child, depth + 1))
    for tag in too_deep:
        tag.string = tag.get_text(" ")
    return page


def part(text: str, start: int = 0) -> str:
    """What fits in one result, from the character at `start`, and how to read on."""
    fitting = text[start : start + OUTPUT_LIMIT].encode()[: OUTPUT_LIMIT - 100]
    shown = fitting.decode(errors="ignore")
    end = start + len(shown)
    if end < len(text):
        return f"{shown}\n[{len(text) - end:,} more characters: fetch again with start={end}]"
    return shown or f"[No text here. The page has {len(text):,} characters.]"


def link_target(page: str, href: str) -> str:
    """Gives the address that a link leads to, or nothing if that is not another page."""
    try:
        url = urlsplit(urljoin(page, href.strip()))
    except ValueError:
        return ""
    if href.startswith("#") or url.scheme not in ("http", "https", "mailto"):
        return ""
    # DuckDuckGo sends each result through a redirect of its own.
    wrapped = parse_qs(url.query).get("uddg") if url.netloc == "duckduckgo.com" else None
    return wrapped[0] if wrapped else url.geturl()


def _unfold(table: Tag) -> None:
    """Makes blocks of a table that only lays out the page, which would else become one line."""
    waiting = [table]
    while waiting:
        tag = waiting.pop()
        tag.name = "div"
        waiting += tag.find_all(_TABLE_PARTS - {"table"}, recursive=False)


class _Converter(MarkdownConverter):
    """Converts one page. It raises TimeoutError, since long lists take it quadratic time."""

    def __init__(self) -> None:
        super().__init__(
            heading_style=ATX,
            bullets="-",
            table_infer_header=True,
            strip=["img", "video"],
            wrap=True,
            wrap_width=None,
        )
        self._deadline = time.thread_time() + CPU_SECONDS

    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Leaves text as it is. Every piece of prose passes here, so it also watches the time."""
        if time.thread_time() > self._deadline:
            raise TimeoutError
        return text

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"^{text}" if text.strip() else text
