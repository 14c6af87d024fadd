"""The copies that later runs keep, for `,undo`, of files that a forgotten run wrote."""

from collections.abc import Container

from tamago.domain.agent.files import FileChanged, digest
from tamago.domain.engine.events import Entry, Event
from tamago.domain.history.undo_events import WorkspaceChanged


class FileCopies:
    """Finds them in the log. The snapshot store erases its own."""

    def __init__(self) -> None:
        self.tombstones: dict[int, Event] = {}
        """By position. No request holds such a copy, so its run still replays."""
        self._written: set[tuple[str, str]] = set()
        self._by_commands: set[str] = set()

    def see(self, entry: Entry, forgotten: Container[str]) -> None:
        """Takes the log's events in order."""
        if isinstance(entry.event, WorkspaceChanged) and entry.stream in forgotten:
            self._by_commands |= {path.after for path in entry.event.paths}
        if not isinstance(change := entry.event, FileChanged):
            return
        if entry.stream not in forgotten:
            copied = digest(change.before) if change.before else None
            if (change.path, copied) not in self._written and copied not in self._by_commands:
                return
            left = change.but(before=None, diff="", lost="its earlier content was forgotten")
            self.tombstones[entry.position] = left
        # An edit keeps most of the text, so the next change's copy has it too.
        self._written.add((change.path, change.digest))
