"""Cuts one page out of a text, at a byte offset or a line, and says how to read on."""

from io import BytesIO
from typing import NamedTuple

from tamago.adapters.encodings import BOM
from tamago.adapters.workspace import disk
from tamago.adapters.workspace.output import ROOM, clean_cut, margin, shown
from tamago.domain.redaction import Redactor
from tamago.domain.text import OUTPUT_LIMIT


class Wanted(NamedTuple):
    """Which part of a text to show. It starts at `line` if that is given, counting from 1."""

    offset: int = 0
    line: int | None = None
    lines: int | None = None
    along_with: str = ""
    """What the note on reading on says before the line or the offset, such as `page=3 and `."""
    offset_name: str = "offset"


class Window(NamedTuple):
    """The UTF-8 bytes around a page. `base`, `start` and `size` count within the whole text."""

    data: bytes
    base: int
    start: int
    size: int


def span_around(start: int, redactor: Redactor) -> tuple[int, int]:
    """Gives the offset and length of a window, which has a margin so that no secret is halved."""
    return max(start - 2 * margin(redactor), 0), OUTPUT_LIMIT + 4 * margin(redactor)


def window_of(text: bytes, wanted: Wanted, redactor: Redactor) -> Window:
    start = disk.find_line(BytesIO(text), wanted.line) if wanted.line else wanted.offset
    base, length = span_around(start, redactor)
    return Window(text[base : base + length], base, start, len(text))


def page(window: Window, wanted: Wanted, redactor: Redactor) -> str:
    """Gives the wanted text, or as much as fits, with a last line on the rest if there is any."""
    data, base, start, size = window
    if start - base >= len(data):
        if wanted.line and size:
            return f"[The file ends before line {wanted.line}.]"
        return f"[The file ends at byte {size}.]" if start else ""
    first = clean_cut(data, start - base, redactor)
    end = _fitting_end(data, first, redactor)
    if wanted.lines:
        last = start - base + disk.find_line(BytesIO(data[start - base :]), wanted.lines + 1)
        # A secret may span lines. It is then hidden whole, along with the lines it takes.
        while last < end and clean_cut(data, last, redactor) != last:
            last = data.find(b"\n", last) + 1 or end
        end = min(end, last)
    text = shown(data[first:end], redactor).removeprefix(BOM)
    if end == len(data):
        return text
    if (wanted.line or (wanted.lines and not start)) and data[end - 1 : end] == b"\n":
        line = wanted.line or 1
        following = line + data.count(b"\n", start - base, end)
        how = f"{wanted.along_with}line={following}"
        return f"{text}\n[Lines {line}-{following - 1}. Read on with {how}.]"
    how = f"{wanted.along_with}{wanted.offset_name}={base + end}"
    return f"{text}\n[Cut at byte {base + end} of {size}. Read on with {how}.]"


def split(text: str) -> list[str]:
    """Cuts a text whose secrets are hidden already into pages, at line ends where it can."""
    data, start, pages = text.encode(), 0, []
    while len(data) - start > ROOM:
        end = data.rfind(b"\n", start + ROOM // 2, start + ROOM) + 1 or start + ROOM
        pages.append(data[start:end].decode(errors="ignore"))
        start += len(pages[-1].encode())
    return [*pages, data[start:].decode()]


def _fitting_end(data: bytes, start: int, redactor: Redactor) -> int:
    """Finds where the most text that a model is shown ends, at a line's end if one is near."""
    rest = data[start:]
    if len(rest) <= OUTPUT_LIMIT and len(shown(rest, redactor).encode()) <= OUTPUT_LIMIT:
        return len(data)
    length = min(ROOM, len(rest))
    while True:
        line_end = data.rfind(b"\n", start + length // 2, start + length) + 1
        end = clean_cut(data, line_end or start + length, redactor)
        if len(shown(data[start:end], redactor).encode()) <= ROOM:
            return end
        length = length * 3 // 4
