"""What rewinding needs of the snapshot store and of the disk."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from tamago.domain.history.changes import Change, PathState
from tamago.domain.history.restoring import Step


class Observed(NamedTuple):
    """What was seen of one action, or of all of a run's."""

    changes: Sequence[Change] = ()
    """Oldest first."""
    uncovered: Collection[str] = ()
    """The folders that were not looked into."""
    addresses: Collection[str] = ()
    """Of the actions that were seen from start to end."""
    longest: float = 0
    """The seconds of the longest action that could have changed any file."""


class Snapshots(Protocol):
    """The snapshot store. Each method blocks, and raises Failed if it cannot be used."""

    def begin(self, run: str, address: str, workspace: str) -> None:
        """Takes the snapshot before an action. It is durable when this returns."""

    def finish(
        self, run: str, address: str, paths: Collection[str] | None, ended: float | None = None
    ) -> Observed:
        """Takes the snapshot after an action, and counts what differs as its changes.

        `paths` are all that it wrote, if it knows. `ended` is its time, if that is long past.
        """

    def observed(self, run: str) -> Observed: ...

    def adopt(self, run: str, path: str, before: bytes | None, after: bytes) -> None:
        """Takes a change that only the log knows of as the run's one change to that path."""

    def around(self, run: str, folder: str) -> list[dict[str, PathState]]:
        """Gives what a folder held before a run, after it, and at the latest snapshot."""

    def content(self, digest: str) -> bytes | None: ...

    def take(self, steps: Sequence[Step]) -> list[str]:
        """Takes steps on the disk, and gives for each the reason if it was not taken."""

    def copy(self, run: str, address: str, into: Path, *, after: bool) -> list[str] | None:
        """Writes out the workspace as it was before or after an action, if that is still known.

        It gives the paths that it had to leave out.
        """

    def copy_today(self, workspace: str, into: Path) -> list[str]:
        """Writes out the workspace as it is, and gives the paths that it had to leave out."""

    def prune(self) -> None: ...
