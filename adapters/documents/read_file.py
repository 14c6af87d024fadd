"""The `read_file` tool."""

import asyncio
import errno
from dataclasses import dataclass
from pathlib import Path

from pydantic.json_schema import SkipJsonSchema

from tamago.adapters.documents.reader import Documents
from tamago.adapters.encodings import encoding_of, is_utf8
from tamago.adapters.file_kinds import kind_of
from tamago.adapters.workspace.files import INLINE, WHOLE_LIMIT, FileError, Files, Piece
from tamago.adapters.workspace.output import shown
from tamago.adapters.workspace.paging import Wanted, Window, page, span_around, window_of
from tamago.adapters.workspace.risks import FileRisks
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters, Tool, TypedTool
from tamago.domain.errors import Failed
from tamago.domain.redaction import Redactor
from tamago.domain.text import OUTPUT_LIMIT
from tamago.domain.tools import Risk, ToolReturned

LAST_OFFSET = 2**62

Null = SkipJsonSchema[None]
"""Accepted, as models send it, but not worth its bytes in every request."""


class Reading(Parameters):
    path: str
    line: int | Null = None
    lines: int | Null = None
    offset: int | Null = None
    page: int | Null = None


@dataclass(eq=False, repr=False)
class FileReader:
    files: Files
    documents: Documents
    risks: FileRisks

    def tool(self) -> Tool:
        text = (
            "Read a file, folder or skills: URI, 16 KB a call: text from a line or byte offset; "
            "PDF, docx, xlsx and pptx by page. Shows images."
        )
        return TypedTool("read_file", text, Reading, self._read, self._risk, True)

    def _risk(self, call: Reading, run: Run) -> Risk | None:
        return self.risks.of_reading(call.path, run)

    async def _read(self, call: Reading, run: Run) -> str | ToolReturned:
        path, wanted = self.risks.pinned(call.path, run), _wanted(call)
        try:
            head = await self.files.head(path)
        except FileError as error:
            if error.code != errno.EISDIR:
                raise
            names = shown(await self.files.names(path), run.redactor) or "(nothing)"
            return f"{path} is a folder. Read one of its files:\n{names}"
        kind = kind_of(head.data, Path(call.path).name)
        # HTML is as often code to edit as a page to read, so its source is the default.
        if kind and head.data and (kind != "html" or call.page):
            data = await self._whole(path, head)
            return await self.documents.read(data, call.path, call.page or 1, wanted)
        if (call.page or 1) > 1:
            raise Failed(f"{call.path} has no pages. Give `line` or `offset`.")
        window = await self._window(path, head, wanted, run.redactor)
        if b"\0" in window.data:
            how = "Inspect or convert it with bash, such as `od -c FILE | head`."
            return ToolReturned(text=f"{path} is binary ({head.size:,} bytes). {how}", ok=False)
        text = page(window, wanted, run.redactor)
        if kind == "html" and window.size > OUTPUT_LIMIT and not window.start and not call.lines:
            return f"[This is the source. page=1 gives only its text.]\n{text}"
        return text

    async def _window(self, path: Path, head: Piece, wanted: Wanted, redactor: Redactor) -> Window:
        """Takes the bytes around the page. In another encoding, offsets count those of UTF-8."""
        plain = len(head.data) <= INLINE and is_utf8(head.data)
        encoding = "utf-8" if plain else await asyncio.to_thread(encoding_of, head.data)
        if encoding != "utf-8":
            data = await self._whole(path, head)
            return window_of(data.decode(encoding, "replace").encode(), wanted, redactor)
        if len(head.data) >= head.size:
            return window_of(head.data, wanted, redactor)
        start = await self.files.line_start(path, wanted.line) if wanted.line else wanted.offset
        base, length = span_around(start, redactor)
        data, size = await self.files.piece(path, base, length)
        return Window(data, base, start, size)

    async def _whole(self, path: Path, head: Piece) -> bytes:
        if len(head.data) >= head.size:
            return head.data
        return await self.files.read(path, limit=WHOLE_LIMIT)


def _wanted(call: Reading) -> Wanted:
    """Models fill parameters that they do not need with 0, which counts as not given."""
    numbers = call.offset, call.line, call.lines, call.page
    if not all(0 <= (number or 0) < LAST_OFFSET for number in numbers):
        raise Failed("`line`, `offset` and `page` count from the file's start; `lines` is a count.")
    return Wanted(call.offset or 0, None if call.offset else call.line or None, call.lines or None)
