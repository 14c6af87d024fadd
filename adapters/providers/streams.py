"""Cuts a streamed response into its events, whatever the server has labelled it as."""

from collections.abc import Iterator


class Events:
    """Reads server-sent events, or with `json_lines` takes each line for one."""

    def __init__(self, *, json_lines: bool) -> None:
        self._json_lines = json_lines
        self._unended: list[bytes] = []
        self._data: list[bytes] = []
        self._after_return = False

    def add(self, chunk: bytes) -> Iterator[str]:
        """Yields the data of each event that this chunk completes, unless that is empty."""
        for line in self._lines(chunk):
            if self._json_lines:
                self._data.append(line)
            elif line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            if self._json_lines or not line:
                data, self._data = b"\n".join(self._data), []
                if data:
                    # A small server may send a token that is half of a character.
                    yield data.decode(errors="replace")

    def _lines(self, chunk: bytes) -> list[bytes]:
        """Gives the lines that end in this chunk. A CRLF may be split between two chunks."""
        new = chunk.removeprefix(b"\n") if self._after_return else chunk
        self._after_return = chunk.endswith(b"\r") if chunk else self._after_return
        lines = new.splitlines()
        rest = [lines.pop()] if lines and not new.endswith((b"\r", b"\n")) else []
        if lines:
            lines[0], self._unended = b"".join([*self._unended, lines[0]]), []
        self._unended += rest
        return lines
