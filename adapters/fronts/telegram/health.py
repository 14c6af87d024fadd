"""The poller's pulse, as a file that another process can read without opening the database."""

import time
from contextlib import suppress
from pathlib import Path

LONGEST_SILENCE = 120


class HealthFile:
    """Empty and fresh while the poller hears Telegram; otherwise it says what is wrong."""

    def __init__(self, database: Path) -> None:
        self._path = database.resolve().with_name("telegram.health")

    def report(self, problem: str) -> None:
        # A file that cannot be written goes stale, which is the right report.
        with suppress(OSError):
            self._path.write_text(problem, "utf-8")

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)

    def problem(self) -> str:
        try:
            silence = time.time() - self._path.stat().st_mtime
            reported = self._path.read_text("utf-8")
        except FileNotFoundError:
            return "Nothing is polling Telegram. Start `tamago serve`."
        if silence > LONGEST_SILENCE:
            return f"The poller has not heard from Telegram for {silence:.0f} s."
        return reported
