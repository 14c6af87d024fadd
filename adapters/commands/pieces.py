"""Keeps a command's output on disk: without its secrets, and within a bound.

The supervisor imports this for every command, so it uses only what Python loads quickly.
"""

# ruff: noqa: PTH108, PTH123

import os

PIECE = 1024 * 1024
"""Output is kept in numbered files of this many bytes."""

LAST_PIECES = 4
"""How many of the latest pieces are kept, beside the first."""


class Redacting:
    """Replaces secrets in a stream of bytes, however the stream is divided."""

    def __init__(self, secrets: list[bytes], marker: bytes) -> None:
        self._secrets, self._marker = secrets, marker
        self._held = b""

    def add(self, data: bytes) -> bytes:
        """Gives what is safe to keep, and holds back an end that may be the start of a secret."""
        data = self._held + data
        cut = len(data)
        while (earlier := self._start_of_secret_across(data, cut)) < cut:
            cut = earlier
        # Secrets that overlap without end must not fill the memory.
        cut = max(cut, len(data) - PIECE)
        self._held = data[cut:]
        return self._replaced(data[:cut])

    def rest(self) -> bytes:
        return self._replaced(self._held)

    def _start_of_secret_across(self, data: bytes, cut: int) -> int:
        for secret in self._secrets:
            start = max(cut - len(secret) + 1, 0)
            while (start := data.find(secret[0], start, cut)) >= 0:
                if secret.startswith(data[start : start + len(secret)]):
                    return start
                start += 1
        return cut

    def _replaced(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, self._marker)
        return data


class Pieces:
    """Writes output to the files 0, 1, 2 and so on, and deletes those in the middle."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._size = 0
        self.complete = True
        """False once the disk has refused a write. Nothing is kept after that."""

    def write(self, data: bytes) -> None:
        try:
            while data and self.complete:
                number, used = divmod(self._size, PIECE)
                with open(f"{self._folder}/{number}", "ab") as piece:
                    written = piece.write(data[: PIECE - used])
                self._size, data = self._size + written, data[written:]
                if not used and number > LAST_PIECES:
                    os.unlink(f"{self._folder}/{number - LAST_PIECES}")
        except OSError:
            self.complete = False
