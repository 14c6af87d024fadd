"""A command's kept output as a model is shown it: the start and the end, or one page."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters.commands.pieces import PIECE
from tamago.adapters.workspace.output import clean_cut, shown
from tamago.application.edges import collector
from tamago.application.ports import OutputPage
from tamago.domain.history.edges import FileRead
from tamago.domain.history.tool_edges import LARGEST_OUTPUT, output_path
from tamago.domain.redaction import Redactor
from tamago.domain.text import OUTPUT_LIMIT

ROOM = OUTPUT_LIMIT - 1024
"""What is left for output beside the lines that say how it ended and how to read on."""


@dataclass(frozen=True)
class KeptOutput:
    """A command's output. `stretches` are the bytes kept, by their offset in all it printed.

    The supervisor has redacted them. They are redacted again for secrets that were learnt since.
    """

    stretches: dict[int, bytes]
    redactor: Redactor

    @classmethod
    def load(cls, folder: Path, redactor: Redactor) -> "KeptOutput":
        stretches: dict[int, bytes] = {}
        start = 0
        for number in sorted(int(path.name) for path in folder.glob("[0-9]*")):
            # A running command's supervisor may delete a piece at any time.
            with suppress(FileNotFoundError):
                data = (folder / str(number)).read_bytes()
                if start + len(stretches.get(start, b"")) != number * PIECE:
                    start = number * PIECE
                stretches[start] = stretches.get(start, b"") + data
        return cls(stretches or {0: b""}, redactor)

    @property
    def size(self) -> int:
        return max(start + len(data) for start, data in self.stretches.items())

    def notice(self, command_id: str) -> None:
        """Offers the whole as an edge, so that a rerun can cut it anew."""
        if (noticed := collector()) is not None and 0 < self.size <= LARGEST_OUTPUT:
            noticed.append(FileRead.of(output_path(command_id), self.stretches[0]))

    def read(self, offset: int | None) -> OutputPage:
        """Gives the page at an offset, or without one the overview."""
        text, end = self.overview() if offset is None else self.page(offset)
        return OutputPage(text, self.size if end is None else end, self.size)

    def overview(self) -> tuple[str, int | None]:
        """All of it if it fits. Else its start and end, and the offset at which the start stops."""
        first, last = (self.stretches[pick(self.stretches)] for pick in (min, max))
        if self.size <= ROOM and len((text := shown(first, self.redactor)).encode()) <= ROOM:
            return text, None
        half = min(self.size, ROOM) // 2
        while True:
            cut = clean_cut(first, half, self.redactor)
            tail = last[clean_cut(last, len(last) - half, self.redactor) :]
            parts = shown(first[:cut], self.redactor), shown(tail, self.redactor)
            # Markers and replacement characters are longer than what they stand for.
            if not half or len("".join(parts).encode()) <= ROOM:
                return f"\n[… middle of {self.size:,} bytes cut …]\n".join(parts), cut
            half = half * 3 // 4

    def page(self, offset: int) -> tuple[str, int]:
        """As much text from `offset` as a model is shown, and the offset at which it ends."""
        for base, data in self.stretches.items():
            if offset < base:
                return f"[Bytes {offset} to {base} were not kept.]", base
            if offset < base + len(data):
                start, length = clean_cut(data, offset - base, self.redactor), ROOM
                while True:
                    end = min(start + length, len(data))
                    end = clean_cut(data, end, self.redactor)
                    if len((text := shown(data[start:end], self.redactor)).encode()) <= ROOM:
                        return text, base + end
                    length = length * 3 // 4
        return "", self.size
