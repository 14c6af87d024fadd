"""Proposes changes to the owner's skills and preferences, makes them, and takes them back."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.domain.chat.persons import HOST_CHANNEL
from tamago.domain.engine.events import Entry
from tamago.domain.errors import Failed
from tamago.domain.learning import Files, Kind, LibraryChanged, checked_name
from tamago.domain.memory.records import TurnUndone
from tamago.domain.redaction import MARKER, Redactor


class LibraryFiles(Protocol):
    """The skills and preferences in the config folder. Methods block, and raise Failed."""

    def listed(self) -> list[tuple[Kind, str, str]]:
        """Gives the kind, name and description of each skill and learned preference."""

    def unloaded(self) -> list[str]:
        """Names each skill that no chat loads, with the reason."""

    def writing(self, kind: Kind, name: str, description: str, text: str) -> LibraryChanged: ...

    def installing(self, files: Files, folder_name: str) -> LibraryChanged: ...

    def removing(self, name: str) -> LibraryChanged: ...

    def fits(self, change: LibraryChanged) -> bool:
        """Tells whether every file is as one side of the change has it, and some are still due."""

    def apply(self, change: LibraryChanged) -> None: ...


Fetch = Callable[[str, str, str], Awaitable[tuple[str, Files]]]
"""From a source, the name of a skill in it and the workspace, to the skill's folder and files."""


@dataclass(eq=False, repr=False)
class Library:
    """Changes skills and preferences. A `to_…` method only proposes. Each raises Failed."""

    store: Store
    redactor: Redactor
    files: Callable[[], LibraryFiles]
    fetch: Fetch

    async def listed(self) -> str:
        found = await asyncio.to_thread(self.files().listed)
        lines = "\n".join(f"- `{name}` ({kind}): {about}" for kind, name, about in found)
        lines = lines or "You have added no skill that loads on demand, and no learned preference."
        return "\n\n".join([lines, *await asyncio.to_thread(self.files().unloaded)])

    async def to_write(self, kind: Kind, name: str, description: str, text: str) -> LibraryChanged:
        if MARKER in description + text:
            raise Failed(f"{MARKER} stands for a secret. Name its variable instead.")
        writing = self.files().writing
        change = await asyncio.to_thread(writing, kind, checked_name(name), description, text)
        return self._checked(change)

    async def to_add(self, source: str, name: str, workspace: str) -> LibraryChanged:
        folder, files = await self.fetch(source, name, workspace)
        return self._checked(await asyncio.to_thread(self.files().installing, files, folder))

    async def to_remove(self, name: str) -> LibraryChanged:
        return self._checked(await asyncio.to_thread(self.files().removing, name.strip(" `")))

    async def to_take_back(self, name: str) -> LibraryChanged:
        """Proposes to reverse the latest change of this name that still stands."""
        log, wanted = self.store.log, name.strip(" `").lower()
        entries = await self.store.do(lambda: log.between(0, log.head(), (LibraryChanged,)))
        made = [c for c in _changes(entries) if c.name.lower() == wanted and not c.reverses]
        for change in reversed(made):
            if await asyncio.to_thread(self.files().fits, change.reversed()):
                return change.reversed()
        why = "is taken back already, or was edited since" if made else "has no recorded change"
        raise Failed(f"`{wanted}` {why}. To delete it, use `remove` in place of `undo`.")

    async def accept(self, change: LibraryChanged, run: Run | None = None) -> str:
        """Makes a change, and gives a line that says so.

        It is recorded first, so that one which a crash cuts short can be taken back too.
        """
        if not await asyncio.to_thread(self.files().fits, change):
            raise Failed(f"Left {change.title} as it is: it has changed since.")
        if run is None:
            await self.store.publish(HOST_CHANNEL, change)
        elif run.is_fork:
            raise Failed("A fork cannot change skills or preferences.")
        else:
            run.record(change)
            await run.save()
        await asyncio.to_thread(self.files().apply, change)
        return _done(change)

    async def take_back(self, entries: Sequence[Entry], run: Run) -> list[str]:
        """Reverses the changes that a turn made, for `,undo`, and names each."""
        return await self._reverse(_changes(entries[_undone_at(entries) :]), run)

    async def bring_back(self, undo: Sequence[Entry], run: Run) -> list[str]:
        """Makes again what the run with these entries took back, for `,redo`."""
        return await self._reverse(_changes(undo[: _undone_at(undo)]), run)

    async def _reverse(self, changes: Sequence[LibraryChanged], run: Run) -> list[str]:
        lines = []
        for change in reversed(changes):
            try:
                lines.append(await self.accept(change.reversed(), run))
            except Failed as error:
                lines.append(str(error))
        return lines

    def _checked(self, change: LibraryChanged) -> LibraryChanged:
        if not change.edits:
            raise Failed(f"Nothing to change: {change.title} is like that already.")
        for edit in change.edits:
            sides = filter(None, (edit.before, edit.after))
            if any(self.redactor.finds_in_file(side.data) for side in sides):
                raise Failed(
                    f"{edit.path} holds one of your secrets, which Tamago may not record. "
                    "Put its variable's name there instead."
                )
        return change


def _changes(entries: Sequence[Entry]) -> list[LibraryChanged]:
    return [entry.event for entry in entries if isinstance(entry.event, LibraryChanged)]


def _undone_at(entries: Sequence[Entry]) -> int:
    """Finds where an undo ends. In the run of a `,retry`, a turn of its own follows."""
    return next((n for n, entry in enumerate(entries) if isinstance(entry.event, TurnUndone)), 0)


def _done(change: LibraryChanged) -> str:
    if not any(edit.after for edit in change.edits):
        return f"Removed {change.title}."
    if change.reverses:
        return f"Restored {change.title}."
    verb = "Changed" if any(edit.before for edit in change.edits) else "Added"
    return f"{verb} {change.title}. `,skills undo {change.name}` takes that back."
