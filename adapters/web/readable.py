"""Turns a fetched page into text that a model can read, a part at a time."""

import re
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

from tamago.domain.text import OUTPUT_LIMIT

_UNSEEN = {"script", "style", "template", "svg", "select", "nav", "iframe"}
_BLOCKS = {"p", "div", "section", "article", "main", "header", "footer", "aside", "blockquote"}
_BLOCKS |= {"title", "table", "ul", "ol", "dl", "figure", "form", "hr", "details"}
_OPENINGS = {
    **dict.fromkeys(_BLOCKS, "\n\n"),
    **{f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)},
    **dict.fromkeys(("br", "tr", "dt", "dd"), "\n"),
    **dict.fromkeys(("td", "th"), " | "),
    "li": "\n- ",
    "pre": "\n\n```\n",
}
_CLOSINGS = {tag: "\n\n" for tag, opening in _OPENINGS.items() if opening.startswith("\n\n")}
_CLOSINGS["pre"] = "\n```\n\n"


def readable(html: str, url: str) -> str:
    """The text that a reader would see, with headings, lists, code and links as in Markdown."""
    page = _Page(url)
    # A last tag flushes the text. close() is quadratic on broken markup in older Pythons.
    page.feed(html.replace("<![", "<!") + "<p>")
    lines = (line.rstrip() for line in "".join(page.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def part(text: str, start: int = 0) -> str:
    """What fits in one result, from the character at `start`, and how to read on."""
    fitting = text[start : start + OUTPUT_LIMIT].encode()[: OUTPUT_LIMIT - 100]
    shown = fitting.decode(errors="ignore")
    end = start + len(shown)
    if end < len(text):
        return f"{shown}\n[{len(text) - end:,} more characters: fetch again with start={end}]"
    return shown or f"[No text here. The page has {len(text):,} characters.]"


class _Page(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.parts = ["\n"]
        self._url = url
        self._unseen: list[str] = []
        self._code = False
        self._link = self._last_link = ""
        self._link_began = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            self._unseen += [tag] * (tag == self._unseen[0])
        elif tag in _UNSEEN:
            self._unseen = [tag]
        elif tag == "a":
            self._link = _target(self._url, dict(attrs).get("href") or "#")
            self._link_began = len(self.parts)
        elif tag in _OPENINGS:
            self._code |= tag == "pre"
            self.parts.append(_OPENINGS[tag])

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            if tag == self._unseen[0]:
                self._unseen.pop()
        elif tag == "a":
            if len(self.parts) > self._link_began and self._link not in ("", self._last_link):
                self.parts.append(f" <{self._link}>")
                self._last_link = self._link
            self._link = ""
        elif tag in _CLOSINGS:
            self._code &= tag != "pre"
            self.parts.append(_CLOSINGS[tag])

    def handle_data(self, data: str) -> None:
        if not self._code:
            data = re.sub(r"\s+", " ", data)
            data = data.lstrip() if self.parts[-1][-1].isspace() else data
        if data and not self._unseen:
            self.parts.append(data)


def _target(page: str, href: str) -> str:
    """Where a link leads, if that is another page."""
    try:
        url = urlsplit(urljoin(page, href.strip()))
    except ValueError:
        return ""
    if href.startswith("#") or url.scheme not in ("http", "https", "mailto"):
        return ""
    # DuckDuckGo sends each result through a redirect of its own.
    wrapped = parse_qs(url.query).get("uddg") if url.netloc == "duckduckgo.com" else None
    return wrapped[0] if wrapped else url.geturl()
