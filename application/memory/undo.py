"""Takes the last turn back: `,undo` and `,retry`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.application.memory.access import is_fork
from tamago.domain.agent.files import FileChanged
from tamago.domain.chat.commands import CommandAnswered
from tamago.domain.engine.events import Entry
from tamago.domain.errors import Failed, UsageError
from tamago.domain.history.undo import by_guest, changes_by_path, earlier_content, resent
from tamago.domain.memory.records import MemoriesQuoted, MemoryRecord, TurnUndone
from tamago.domain.text import brief
from tamago.domain.tools import CallTool

LARGEST_FILE = 64 << 20

_REVERSIBLE = ("write_file", "edit_file", "tama_files_write", "remember", "schedule")


class Files(Protocol):
    """The file operations that an undo needs. Each raises Failed."""

    async def read_if_there(self, path: Path, *, limit: int) -> bytes | None: ...

    async def write(self, path: Path, data: bytes) -> None: ...

    async def remove(self, path: Path) -> None: ...


@dataclass(frozen=True)
class Undoing:
    """Takes turns back. `last` gives a channel's latest record that is not undone."""

    store: Store
    last: Callable[[str], MemoryRecord | None]
    files: Callable[[], Files]

    async def undo(self, argument: str, run: Run) -> str:
        record, entries = await self._last_turn(argument, run)
        report = await self._take_back(TurnUndone(record=record.id), entries, run)
        return f"Undid “{brief(record.input, 60)}”.\n{report}".strip()

    async def retry(self, argument: str, run: Run) -> CommandAnswered:
        record, entries = await self._last_turn(argument, run)
        again = resent(record, entries, guest=run.started.guest)
        report = await self._take_back(TurnUndone(record=record.id, retried=True), entries, run)
        return again.but(text=report)

    async def _last_turn(self, argument: str, run: Run) -> tuple[MemoryRecord, list[Entry]]:
        if argument.strip():
            raise UsageError("This command takes back the last turn, and takes no argument.")
        if is_fork(run):
            raise UsageError("A fork cannot take back a turn: the turns before it are not its own.")
        record = await self.store.do(lambda: self.last(run.channel))
        if record is None:
            raise UsageError("This conversation has no turn to take back.")
        stream = await self.store.do(lambda: self.store.log.stream(record.id))
        # An imported record has no events, whatever its id.
        entries = [entry for entry in stream if entry.channel == run.channel]
        if run.started.guest and not by_guest(entries):
            raise UsageError("Only an owner can take back an owner's turn.")
        return record, entries

    async def _take_back(self, undone: TurnUndone, entries: Sequence[Entry], run: Run) -> str:
        """Says what became of each file. After a crash, undoing again finishes the job."""
        lines = [await self._restore(Path(p), each) for p, each in changes_by_path(entries).items()]
        calls = [entry.event for entry in entries if isinstance(entry.event, CallTool)]
        if names := {c.name for c in calls if not c.only_reads and c.name not in _REVERSIBLE}:
            lines.append(f"What {', '.join(sorted(names))} did is not undone.")
        run.record(undone)
        run.record(MemoriesQuoted(ids=(undone.record,)))
        return "\n".join(f"- {line}" for line in lines)

    async def _restore(self, path: Path, changes: Sequence[FileChanged]) -> str:
        files = self.files()
        try:
            if os.path.realpath(path) != str(path):
                raise Failed("it has become a link since")
            content = await files.read_if_there(path, limit=LARGEST_FILE)
            earlier = earlier_content(changes, content)
            if earlier is None:
                await files.remove(path)
                return f"Removed `{path}`."
            if earlier != content:
                await files.write(path, earlier)
        except Failed as error:
            return f"Left `{path}` as it is: {str(error).rstrip('.')}."
        return f"Restored `{path}`."
