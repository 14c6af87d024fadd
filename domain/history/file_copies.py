"""The copies that later runs keep, for `,undo`, of files that a forgotten run wrote."""

from collections.abc import Container

from tamago.domain.agent.files import FileChanged, digest
from tamago.domain.engine.events import Entry, Event


class FileCopies:
    def __init__(self) -> None:
        self.tombstones: dict[int, Event] = {}
        """By position. No request holds such a copy, so its run still replays."""
        self._written: set[tuple[str, str]] = set()

    def see(self, entry: Entry, forgotten: Container[str]) -> None:
        """Takes the log's events in order."""
        if not isinstance(change := entry.event, FileChanged):
            return
        if entry.stream not in forgotten:
            if change.before is None or (change.path, digest(change.before)) not in self._written:
                return
            left = change.but(before=None, diff="", lost="its earlier content was forgotten")
            self.tombstones[entry.position] = left
        # An edit keeps most of the text, so the next change's copy has it too.
        self._written.add((change.path, change.digest))
