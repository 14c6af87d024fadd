"""The tools that change files: `write_file` and `edit_file`."""

import asyncio
import errno
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tamago.adapters.encodings import BOM, encoded, encoding_of
from tamago.adapters.workspace.files import WHOLE_LIMIT, FileError, Files, Piece
from tamago.adapters.workspace.places import Places
from tamago.adapters.workspace.risks import FileRisks
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters, Tool, TypedTool
from tamago.domain.agent.files import (
    UNDO_LIMIT,
    FileChanged,
    diff_to_approve,
    digest,
    edited,
    short_diff,
)
from tamago.domain.errors import Failed
from tamago.domain.tools import Risk


class Writing(Parameters):
    path: str
    content: str


class Editing(Parameters):
    path: str
    old: str
    new: str


class _Earlier(NamedTuple):
    """A file before a change. `lost` says why `data` is not the whole of one that was there."""

    data: bytes | None = None
    text: str = ""
    encoding: str = "utf-8"
    lost: str = ""


@dataclass(eq=False, repr=False)
class WorkspaceTools:
    files: Files
    places: Places
    risks: FileRisks
    accepted: Callable[[Path, bytes], AbstractAsyncContextManager[None]]
    """Stands around a write, so that no running command's supervisor undoes it."""
    _changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Two agents that edit one file must each see the other's change."""

    def table(self) -> dict[str, Tool]:
        write = "Write a whole text file, creating its folders."
        edit = "Replace text that occurs exactly once in a text file of up to 64 MB."
        return {
            "write_file": TypedTool(
                "write_file", write, Writing, self._write, self._risk, show=self._diff
            ),
            "edit_file": TypedTool(
                "edit_file", edit, Editing, self._edit, self._risk, show=self._diff
            ),
        }

    def _risk(self, call: Writing | Editing, run: Run) -> Risk | None:
        return self.risks.of_changing(call.path, run)

    async def _diff(self, call: Writing | Editing, run: Run) -> str:
        """Shows a change that awaits a yes. Of a secret file it shows only the call's own text."""
        path = self.places.locate(call.path, run.started.workspace)
        before, after = ("", call.content) if isinstance(call, Writing) else (call.old, call.new)
        if not self.risks.is_secret(path, run.started.workspace):
            with suppress(Failed):
                earlier = await asyncio.to_thread(_earlier, await self.files.head(path))
                text = run.redactor.text(earlier.text).removeprefix(BOM)
                after = edited(text, before, after) if isinstance(call, Editing) else after
                before = text
        return await asyncio.to_thread(diff_to_approve, call.path, before, after)

    async def _write(self, call: Writing, run: Run) -> str:
        if call.path.endswith("/"):
            raise Failed(f"{call.path} names a folder. Add the file's name.")
        path, text = self.risks.pinned(call.path, run, changing=True), call.content
        async with self._changing:
            try:
                earlier = await asyncio.to_thread(_earlier, await self.files.head(path))
            except FileError as error:
                earlier = _Earlier(lost="it could not be read" * (error.code != errno.ENOENT))
            if earlier.text.startswith(BOM):
                text = BOM + text.removeprefix(BOM)
            size = await self._change(path, call.path, earlier, text, run)
        return f"Wrote {size:,} bytes to {call.path}."

    async def _edit(self, call: Editing, run: Run) -> str:
        path = self.risks.pinned(call.path, run, changing=True)
        async with self._changing:
            data = await self.files.read(path, limit=WHOLE_LIMIT)
            earlier = await asyncio.to_thread(_earlier, Piece(data, len(data)))
            _require_sound(data, earlier.encoding)
            if run.redactor.finds(earlier.text):
                # It must match what the model is shown too: a key that is cut in two is not hidden.
                edited(run.redactor.text(earlier.text), call.old, call.new)
            text = edited(earlier.text, call.old, call.new)
            await self._change(path, call.path, earlier, text, run)
        return f"Edited {call.path}."

    async def _change(self, path: Path, name: str, earlier: _Earlier, text: str, run: Run) -> int:
        """Writes the text in the file's own encoding, records that, and gives the new size."""
        before, lost = earlier.data, earlier.lost
        if before and len(before) > UNDO_LIMIT:
            before, lost = None, "it was over 1 MiB"
        if before and (run.redactor.finds(earlier.text) or run.redactor.finds_in_file(before)):
            before, lost = None, "it held a secret, which the log never keeps"
        data = encoded(text, earlier.encoding)
        old, new = (run.redactor.text(side).removeprefix(BOM) for side in (earlier.text, text))
        diff = "" if earlier.lost else await asyncio.to_thread(short_diff, name, old, new)
        async with self.accepted(Path(self.places.resolve(path)), data):
            await self.files.write(path, data)
        target = str(self.places.resolve(path))
        changed = FileChanged(path=target, digest=digest(data), before=before, lost=lost)
        run.record(changed.but(diff=diff))
        return len(data)


def _earlier(head: Piece) -> _Earlier:
    encoding = encoding_of(head.data)
    # In UTF-8 a stray byte is carried along, and written back as it was.
    text = head.data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "replace")
    if len(head.data) < head.size:
        return _Earlier(None, text, encoding, "it was over 1 MiB")
    return _Earlier(head.data, text, encoding)


def _require_sound(data: bytes, encoding: str) -> None:
    try:
        data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError as error:
        raise Failed(
            f"Nothing was written: byte {error.start} of the file is not valid {encoding}, "
            "and an edit would lose it. Use bash."
        ) from None
