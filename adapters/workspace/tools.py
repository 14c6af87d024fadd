"""The file tools."""

import asyncio
import errno
from dataclasses import dataclass, field
from pathlib import Path

from pydantic.json_schema import SkipJsonSchema

from tamago.adapters.workspace.files import FileError, Files
from tamago.adapters.workspace.launcher import holds
from tamago.adapters.workspace.output import ROOM, clean_cut, margin, shown
from tamago.adapters.workspace.places import Places, real
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters, Tool, TypedTool
from tamago.domain.agent.files import UNDO_LIMIT, FileChanged, digest, edited
from tamago.domain.errors import Failed
from tamago.domain.redaction import Redactor
from tamago.domain.text import OUTPUT_LIMIT
from tamago.domain.tools import Risk, ToolReturned

EDIT_LIMIT = 64 * 1024 * 1024
LAST_OFFSET = 2**62

Null = SkipJsonSchema[None]
"""Accepted, as models send it, but not worth its bytes in every request."""


class Reading(Parameters):
    path: str
    offset: int | Null = None


class Writing(Parameters):
    path: str
    content: str


class Editing(Parameters):
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class WorkspaceTools:
    files: Files
    places: Places
    _changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Two agents that edit one file must each see the other's change."""

    def table(self) -> dict[str, Tool]:
        read = "Read a text file or skills: URI, from a byte offset."
        write = "Write a whole file, creating its folders."
        edit = "Replace text that occurs exactly once in a file."
        return {
            "read_file": TypedTool("read_file", read, Reading, self._read, self._read_risk, True),
            "write_file": TypedTool("write_file", write, Writing, self._write, self._write_risk),
            "edit_file": TypedTool("edit_file", edit, Editing, self._edit, self._write_risk),
        }

    async def _read(self, call: Reading, run: Run) -> str | ToolReturned:
        path, redactor = self._locate(call.path, run), run.redactor
        offset = call.offset or 0
        if not 0 <= offset < LAST_OFFSET:
            return ToolReturned(text="The offset counts bytes from the file's start.", ok=False)
        # Read on both sides of the page, or a chosen offset could show half a secret.
        base = max(offset - 2 * margin(redactor), 0)
        try:
            data, size = await self.files.piece(path, base, OUTPUT_LIMIT + 4 * margin(redactor))
        except FileError as error:
            if error.code != errno.EISDIR:
                raise
            names = shown(await self.files.names(path), redactor) or "(nothing)"
            return f"{path} is a folder. Read one of its files:\n{names}"
        if offset - base >= len(data):
            return f"[The file ends at byte {size}.]" if offset else ""
        if b"\0" in data:
            how = "Inspect or convert it with bash, such as `od -c FILE | head`."
            return ToolReturned(text=f"{path} is binary ({size:,} bytes). {how}", ok=False)
        text, end = _page(data, clean_cut(data, offset - base, redactor), redactor)
        if end == len(data):
            return text
        return f"{text}\n[Cut at byte {base + end} of {size}. Read on with offset={base + end}.]"

    async def _write(self, call: Writing, run: Run) -> str:
        if call.path.endswith("/"):
            raise Failed(f"{call.path} names a folder. Add the file's name.")
        path, data = self._locate(call.path, run), call.content.encode()
        async with self._changing:
            await self._change(path, data, run)
        return f"Wrote {len(data):,} bytes to {call.path}."

    async def _edit(self, call: Editing, run: Run) -> str:
        path = self._locate(call.path, run)
        async with self._changing:
            data = await self.files.read(path, limit=EDIT_LIMIT)
            text = data.decode(errors="replace")
            if holds(run.redactor, text):
                # It must match what the model is shown too: a key that is cut in two is not hidden.
                edited(run.redactor.text(text).encode(), call.old, call.new)
            await self._change(path, edited(data, call.old, call.new), run)
        return f"Edited {call.path}."

    async def _change(self, path: Path, data: bytes, run: Run) -> None:
        before, lost = None, ""
        try:
            before = await self.files.read_if_there(path, limit=UNDO_LIMIT)
        except FileError as error:
            lost = "it was over 1 MiB" if error.code == errno.EFBIG else "it could not be read"
        if before and holds(run.redactor, before.decode(errors="replace")):
            before, lost = None, "it held a secret, which the log never keeps"
        await self.files.write(path, data)
        run.record(FileChanged(path=str(real(path)), digest=digest(data), before=before, lost=lost))

    def _read_risk(self, call: Reading, run: Run) -> Risk | None:
        return self.places.read_risk(call.path, run.started.workspace)

    def _write_risk(self, call: Writing | Editing, run: Run) -> Risk | None:
        return self.places.write_risk(call.path, run.started.workspace)

    def _locate(self, text: str, run: Run) -> Path:
        return self.places.locate(text, run.started.workspace)


def _page(data: bytes, start: int, redactor: Redactor) -> tuple[str, int]:
    """As much text from `start` as a model is shown, and where it ends."""
    if len(data) - start <= OUTPUT_LIMIT:
        text = shown(data[start:], redactor)
        if len(text.encode()) <= OUTPUT_LIMIT:
            return text.removeprefix("\ufeff"), len(data)
    length = min(ROOM, len(data) - start)
    while True:
        line_end = data.rfind(b"\n", start + length // 2, start + length) + 1
        end = clean_cut(data, line_end or start + length, redactor)
        text = shown(data[start:end], redactor)
        if len(text.encode()) <= ROOM:
            return text.removeprefix("\ufeff"), end
        length = length * 3 // 4
