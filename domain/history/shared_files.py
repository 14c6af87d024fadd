"""What a recording may hold of the files that tools read.

An edge has the whole file, though the model may have asked for three lines of it. The rest is
masked, and keeps its offsets and line ends, so that the tool gives the same result on the copy.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from tamago.domain.agent.files import FileChanged, digest, edited
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.chat.message_turn import AttachmentOpened
from tamago.domain.engine.events import Entry
from tamago.domain.errors import Failed
from tamago.domain.guards.exposure import COMMANDS
from tamago.domain.history.edges import PAGE, Edge, FileRead, LookedUp
from tamago.domain.text import OUTPUT_LIMIT
from tamago.domain.tools import CallTool, ToolReturned

BOM = "\ufeff"

LEAD = 32
"""The bytes kept before an offset, since a page does not begin amid an escape sequence."""

_MASK = bytes(byte if byte in b"\r\n" else ord("~") for byte in range(256))
_PARTS = ("line", "lines", "offset")
_MORE = "Read on with "
_MORE_OF_A_PAGE = "fetch again with start="
_METADATA = re.compile(rb"Exif|eXIf|EXIF|xmpmeta|tEXt|[zi]TXt|Photoshop 3|^II\*|^MM\0\*")

Runs = Sequence[Sequence[Entry]]
Arguments = dict[str, object]
Span = tuple[int, int]


def with_files_masked(runs: Runs, edges: Sequence[Edge]) -> tuple[Runs, list[Edge]]:
    """Masks the copies of files. An edit's digest becomes that of the edited mask."""
    files = _Files(runs, edges)
    masked = [files.shared(each) if _is_copy(each) else files.page(each) for each in edges]
    return [[files.with_digest(entry) for entry in run] for run in runs], masked


class _Files:
    def __init__(self, runs: Runs, edges: Sequence[Edge]) -> None:
        self._arguments: dict[tuple[str, str], Arguments] = {}
        self._tools: dict[tuple[str, str], str] = {}
        self._results: dict[tuple[str, str], ToolReturned] = {}
        for entry in (entry for run in runs for entry in run):
            step = entry.stream, entry.address
            if isinstance(entry.event, CallTool):
                self._arguments[step] = dict(arguments_in(entry.event.arguments))
                self._tools[step] = entry.event.name
            elif isinstance(entry.event, ToolReturned):
                self._results[step] = entry.event
            elif isinstance(opened := entry.event, AttachmentOpened):
                self._results[step] = ToolReturned(
                    text=opened.text, ok=not opened.problem, images=opened.images
                )
        texts = [result.text for result in self._results.values()]
        texts += [str(each.get("content", "")) for each in self._arguments.values()]
        self._lines = {line for text in texts for line in text.encode().splitlines()}
        """Those that the recording holds in any case."""
        self._whole = {each.body for each in edges if _is_copy(each) and self._showed_all(each)}
        self._digests = defaultdict[tuple[str, str], list[str]](list)

    def shared(self, edge: Edge) -> Edge:
        assert isinstance(edge, FileRead)
        asked = self._arguments.get((edge.stream, edge.step), {})
        if edge.replaced == "whole":
            # Only the encoding of what was overwritten counted, and plain UTF-8 needs no copy.
            plain = _is_plain(edge) and not edge.text.startswith(BOM)
            return edge.but(body=()) if plain else edge.without_content()
        step = edge.stream, edge.step
        result, tool = self._results.get(step), self._tools.get(step)
        if tool == "send_file":
            # The model saw none of it, and only its size counts.
            return edge.but(body=("~" * len(edge.data),), encoding="utf-8")
        if result and result.images and _METADATA.search(edge.data):
            # The model is shown a picture without its metadata, which may say where it was taken.
            return edge.without_content()
        if edge.body in self._whole:
            return edge
        if not (asked and _is_plain(edge)) or (asked.get("page") and not edge.replaced):
            return edge.without_content()
        if edge.replaced:
            return self._edited(edge, str(asked.get("old")), str(asked.get("new")))
        if tool in COMMANDS or (tool == "job" and asked.get("offset") is None):
            half, size = OUTPUT_LIMIT // 2, len(edge.data)
            return self._masked(edge, [(0, min(half, size)), (max(size - half, 0), size)])
        return self._masked(edge, [_page(edge.data, asked)])

    def page(self, edge: Edge) -> Edge:
        """Leaves out the source of a web page, unless the model was shown all of its text."""
        if not (isinstance(edge, LookedUp) and PAGE in (edge.answers or ())):
            return edge
        step = edge.stream, edge.step
        asked, result = self._arguments.get(step, {}), self._results.get(step)
        whole = result and not asked.get("start") and _MORE_OF_A_PAGE not in result.text
        return edge if whole else edge.but(body=(), withheld=True)

    def with_digest(self, entry: Entry) -> Entry:
        change = entry.event
        if isinstance(change, FileChanged) and (new := self._digests[entry.stream, change.digest]):
            return replace(entry, event=change.but(digest=new.pop(0)))
        return entry

    def _showed_all(self, edge: Edge) -> bool:
        step = edge.stream, edge.step
        asked, result = self._arguments.get(step, {}), self._results.get(step)
        from_the_start = not any(map(asked.get, _PARTS)) and asked.get("page") in (None, 0, 1)
        read = isinstance(edge, FileRead) and not edge.replaced
        read = read and self._tools.get(step) != "send_file"
        return bool(read and from_the_start and result and result.ok and _MORE not in result.text)

    def _edited(self, edge: FileRead, old: str, new: str) -> FileRead:
        pattern = rb"\r?\n".join(map(re.escape, re.split(rb"\r?\n", old.encode())))
        spans = [found.span(1) for found in re.finditer(b"(?=(%b))" % pattern, edge.data)]
        masked = self._masked(edge, spans if old else [])
        outcomes = [_edit(each.text, old, new) for each in (edge, masked)]
        if isinstance(outcomes[0], bytes) and isinstance(outcomes[1], bytes):
            self._digests[edge.stream, digest(outcomes[0])].append(digest(outcomes[1]))
            return masked
        # The text to replace may itself look like the mask.
        return masked if outcomes[0] == outcomes[1] else edge.without_content()

    def _masked(self, edge: FileRead, spans: Sequence[Span]) -> FileRead:
        data = edge.data
        masked = bytearray(data.translate(_MASK))
        mark = (0, len(BOM.encode()) * edge.text.startswith(BOM))
        for span in (mark, *spans, *self._known_lines(data)):
            start, end = (_at_a_character(data, each) for each in span)
            masked[start:end] = data[start:end]
        return edge.but(body=tuple(masked.decode().splitlines(keepends=True)))

    def _known_lines(self, data: bytes) -> Iterator[Span]:
        start = 0
        for line in data.splitlines(keepends=True):
            if line.rstrip(b"\r\n") in self._lines:
                yield start, start + len(line)
            start += len(line)


def _is_copy(edge: Edge) -> bool:
    return isinstance(edge, FileRead) and edge.found == "file" and bool(edge.body)


def _is_plain(edge: FileRead) -> bool:
    """Whether it is text that is shown as it stands, and not decoded or converted first."""
    text = edge.text
    return edge.encoding == "utf-8" and "\0" not in text and not text.lstrip().startswith("%PDF-")


def _page(data: bytes, asked: Arguments) -> Span:
    """Gives the bytes that a reading asked for, as many as a result can hold."""
    line, lines, offset = (_number(asked.get(name)) for name in _PARTS)
    start = offset or _after_lines(data, max(line - 1, 0))
    page = data[start : start + OUTPUT_LIMIT]
    end = start + (_after_lines(page, lines) if lines else len(page))
    return max(start - LEAD, 0) if 0 < offset < len(data) else start, end


def _after_lines(data: bytes, count: int) -> int:
    ends = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
    return ends[min(count, len(ends) - 1)]


def _number(value: object) -> int:
    try:
        return max(int(float(str(value))), 0)
    except (ValueError, OverflowError):
        return 0


def _at_a_character(data: bytes, offset: int) -> int:
    """Moves back from the middle of a character, as the reading of a page does."""
    while 0 < offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset


def _edit(text: str, old: str, new: str) -> bytes | str:
    """Gives the edited file, or why it cannot be edited."""
    try:
        return edited(text, old, new).encode(errors="replace")
    except Failed as error:
        return str(error)
