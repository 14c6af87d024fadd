"""Turns raw bytes into what a model is shown, cutting neither a character nor a secret."""

from tamago.domain.redaction import Redactor
from tamago.domain.text import OUTPUT_LIMIT

ROOM = OUTPUT_LIMIT - 256
"""What is left for output beside a line that says how it ended or how to read on."""


def margin(redactor: Redactor) -> int:
    """How many bytes on each side of a cut show whether it is clean."""
    return 2 * redactor.longest + 4


def shown(data: bytes, redactor: Redactor) -> str:
    """Gives the bytes as text, with secrets hidden even where UTF-16 spaces them out with NULs."""
    text = data.decode(errors="replace")
    if "\0" in text:
        joined = text.replace("\0", "")
        if (hidden := redactor.text(joined)) != joined:
            return hidden
    return redactor.text(text).replace("\0", "\ufffd")


def clean_cut(data: bytes, at: int, redactor: Redactor) -> int:
    """The nearest place at or before `at` where cutting changes nothing that is shown."""
    reach = margin(redactor)
    for cut in range(at, 0, -1):
        left, right = data[max(cut - reach, 0) : cut], data[cut : cut + reach]
        if shown(left, redactor) + shown(right, redactor) == shown(left + right, redactor):
            return cut
    return 0


class Capture:
    """Keeps the start and the end of a stream, however long it gets."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._keep = ROOM + margin(redactor)
        self._head = self._tail = b""
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        self._head += data[: self._keep - len(self._head)]
        self._tail = (self._tail + data[-self._keep :])[-self._keep :]

    def text(self) -> str:
        redactor, half = self._redactor, min(self._size, ROOM) // 2
        if self._size <= ROOM and len((text := shown(self._head, redactor)).encode()) <= ROOM:
            return text
        while True:
            head = self._head[: clean_cut(self._head, half, redactor)]
            tail = self._tail[clean_cut(self._tail, len(self._tail) - half, redactor) :]
            mark = f"\n[… middle of {self._size:,} bytes cut …]\n"
            text = shown(head, redactor) + mark + shown(tail, redactor)
            # Markers and replacement characters are longer than what they stand for.
            if not half or len(text.encode()) <= ROOM + len(mark.encode()):
                return text
            half = half * 3 // 4
