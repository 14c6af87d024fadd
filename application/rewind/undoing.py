"""The commands `,undo`, `,retry`, `,redo` and `,diff`."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tamago.application.engine.run import Run
from tamago.application.engine.scanning import latest_first
from tamago.application.engine.store import Store
from tamago.application.lookups import looked_up
from tamago.application.rewind.diffing import TurnDiffs
from tamago.application.rewind.files import TurnFiles
from tamago.application.rewind.lasting import LastingChanges
from tamago.domain.chat.commands import CommandAnswered
from tamago.domain.engine.events import Entry
from tamago.domain.errors import Failed, UsageError
from tamago.domain.history.undo import by_guest, last_undo, resent
from tamago.domain.memory.records import (
    Branched,
    ConversationStarted,
    MemoriesQuoted,
    MemoryRecord,
    TurnRedone,
    TurnRemembered,
    TurnUndone,
)
from tamago.domain.text import brief

_FILES = "what became of the files"


@dataclass(eq=False, repr=False)
class Undoing:
    """Takes turns back. `last` gives a channel's latest record that is not undone."""

    store: Store
    last: Callable[[str], MemoryRecord | None]
    files: TurnFiles
    lasting: LastingChanges
    diffs: TurnDiffs

    async def undo(self, argument: str, run: Run) -> str:
        record, turn = await self._last_turn(argument, run)
        report = await self._take_back(TurnUndone(record=record.id), turn, run)
        return f"Undid “{brief(record.input, 60)}”.\n{report}".strip()

    async def retry(self, argument: str, run: Run) -> CommandAnswered:
        record, turn = await self._last_turn(argument, run)
        again = resent(record, turn, guest=run.started.guest)
        report = await self._take_back(TurnUndone(record=record.id, retried=True), turn, run)
        # It is shown below the new reply, by which time the files may have changed again.
        return again.but(text=report and f"Before trying again:\n{report}")

    async def redo(self, argument: str, run: Run) -> str:
        if argument.strip():
            raise UsageError("This command reverses the last `,undo`, and takes no argument.")
        kinds = (TurnUndone, TurnRedone, ConversationStarted, Branched)
        past = latest_first(self.store.log, run.channel, *kinds)
        found = None if run.is_fork else await self.store.do(lambda: last_undo(past))
        if found is None:
            raise UsageError("This conversation has no undone turn to bring back.")
        undo_id, record = found
        turn, undo = await self._entries(record, run), await self._entries(undo_id, run)
        if run.started.guest and not (by_guest(turn) and by_guest(undo)):
            raise UsageError("Only an owner can bring back a turn that an owner made or undid.")
        try:
            lines = await looked_up(_FILES, list[str], partial(self.files.bring_back, turn, run))
        except Failed as error:
            raise UsageError(f"{error} Send `,redo` again to finish.") from None
        lines += await self.lasting.bring_back(undo, run)
        said = next((e.event for e in turn if isinstance(e.event, TurnRemembered)), None)
        run.record(TurnRedone(record=record, hidden=bool(said and said.hidden)))
        run.record(MemoriesQuoted(ids=(record,)))
        title = f"“{brief(said.input, 60)}”" if said else "the turn"
        return f"Brought back {title}.\n{_listed(lines)}".strip()

    async def diff(self, argument: str, run: Run) -> str:
        record = await self.store.do(lambda: self.last(run.channel))
        if record is None:
            raise UsageError("This conversation has no turn to show.")
        turn = await self._entries(record.id, run)
        try:
            text = await asyncio.to_thread(self.diffs.of, turn, argument.strip(" `"), run.redactor)
        except Failed as error:
            raise UsageError(str(error)) from None
        run.record(MemoriesQuoted(ids=(record.id,)))
        return text

    async def _last_turn(self, argument: str, run: Run) -> tuple[MemoryRecord, list[Entry]]:
        if argument.strip():
            raise UsageError("This command takes back the last turn, and takes no argument.")
        if run.is_fork:
            raise UsageError("A fork cannot take back a turn: the turns before it are not its own.")
        record = await self.store.do(lambda: self.last(run.channel))
        if record is None:
            raise UsageError("This conversation has no turn to take back.")
        turn = await self._entries(record.id, run)
        if run.started.guest and not by_guest(turn):
            raise UsageError("Only an owner can take back an owner's turn.")
        return record, turn

    async def _entries(self, run_id: str, run: Run) -> list[Entry]:
        stream = await self.store.do(lambda: self.store.log.stream(run_id))
        # An imported record has no events, whatever its id.
        return [entry for entry in stream if entry.channel == run.channel]

    async def _take_back(self, undone: TurnUndone, turn: Sequence[Entry], run: Run) -> str:
        """Puts the files back first, so that after a crash the turn is still there to be undone."""
        try:
            lines = await looked_up(_FILES, list[str], partial(self.files.take_back, turn, run))
        except Failed as error:
            raise UsageError(f"{error} Send the command again to finish.") from None
        lines += await self.lasting.take_back(undone.record, turn, run)
        run.record(undone)
        run.record(MemoriesQuoted(ids=(undone.record,)))
        return _listed(lines)


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
