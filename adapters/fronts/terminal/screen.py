"""Where a run is shown: results on standard output, and all else on standard error."""

import os
import sys
from typing import Literal

from tamago.adapters.fronts.terminal.text import printable

Tone = Literal["quiet", "action", "question", "error", "added"]

_CODES: dict[Tone, str] = {
    "quiet": "2",
    "action": "36",
    "question": "1;33",
    "error": "31",
    "added": "32",
}


def painted(text: str, tone: Tone) -> str:
    plain = os.getenv("NO_COLOR") or os.getenv("TERM") == "dumb"
    return text if plain else f"\x1b[{_CODES[tone]}m{text}\x1b[0m"


class Screen:
    """Prints plain text, for a pipe. It streams nothing, since only the last text is a result."""

    streams = False

    def note(self, text: str, tone: Tone = "quiet") -> None:
        text = printable(text)
        print(painted(text, tone) if sys.stderr.isatty() else text, file=sys.stderr, flush=True)

    def verbatim(self, text: str) -> None:
        print(printable(text).removesuffix("\n"), flush=True)

    def markdown(self, text: str) -> None:
        self.verbatim(text)

    def remark(self, text: str) -> None:
        """Shows what the model said on its way, which is no part of the result."""
        self.note(text)

    def stream(self, piece: str) -> None:
        """More of the Markdown that is being written."""

    def end_stream(self) -> None:
        """What was streamed is complete."""
