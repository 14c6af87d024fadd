"""The copies of a workspace that forks and evaluations work in."""

import os
import tempfile
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters.confinement.layout import scratch_path
from tamago.adapters.workspace.places import real
from tamago.adapters.workspace.scratch_disk import spelled_out
from tamago.domain.workspace_copies import COPY_PREFIX, is_copy, original_of

MOST_KEPT = 10
LONGEST_KEPT = 7 * 86_400


def new_copy(original: str, folder: Path | None = None) -> Path:
    """Makes an empty, private place for a copy, by default among the temporary files."""
    if folder:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    root = real(Path(tempfile.mkdtemp(prefix=COPY_PREFIX, dir=folder)))
    copy = root / (str(spelled_out(Path(original))).lstrip("/") or "workspace")
    try:
        copy.mkdir(parents=True)
    except (OSError, ValueError):
        _remove_tree(root)
        raise OSError(f"Cannot make a copy of the workspace {original!r}.") from None
    return copy


def root_of(copy: Path) -> Path:
    """Gives the private folder in which a copy lies at its original's path."""
    assert is_copy(str(copy))
    return Path(str(copy).removesuffix(original_of(str(copy))))


def remove_copy(copy: Path) -> None:
    """Removes a copy, and the temporary files of the commands that ran in it."""
    for folder in (root_of(copy), scratch_path(copy)):
        _remove_tree(folder)


def _remove_tree(folder: Path) -> None:
    """Removes read-only folders too, as a temporary folder's own cleanup does."""
    with suppress(FileNotFoundError), tempfile.TemporaryDirectory(dir=folder.parent) as bin_:
        folder.rename(Path(bin_, "removed"))


@dataclass(frozen=True)
class ForkCopies:
    """Keeps the latest forks' copies. `index` holds a link to each, named by its run.

    `tools_own` is a folder whose owner the tools run as, if that is not this process's user.
    """

    index: Path
    folder: Path | None
    unfinished: Callable[[], Collection[str]]
    tools_own: Path | None = None

    def new(self, original: str) -> Path:
        self.prune(room=1)
        return new_copy(original, self.folder)

    def hand_over(self, copy: Path, run: str) -> None:
        self.index.mkdir(mode=0o700, exist_ok=True)
        (self.index / run).symlink_to(copy)
        if self.tools_own:
            owner = self.tools_own.stat()
            # The private top comes last, so no tool can reach in while this goes on.
            for folder, _, names in os.walk(root_of(copy), topdown=False):
                for path in (*(Path(folder, name) for name in names), Path(folder)):
                    os.lchown(path, owner.st_uid, owner.st_gid)

    def discard(self, copy: Path) -> None:
        remove_copy(copy)

    def forget(self, forgotten: Collection[str], quoting: Collection[str]) -> None:
        for link in self._links():
            if link.name in forgotten or link.name in quoting:
                self._remove(link)

    def prune(self, room: int = 0) -> None:
        """Removes the old copies, but none that a run may yet be resumed in."""
        links = self._links()
        unfinished = self.unfinished() if links else ()
        for place, link in enumerate(links, room):
            old = link.lstat().st_mtime < time.time() - LONGEST_KEPT
            if (old or place >= MOST_KEPT) and link.name not in unfinished:
                self._remove(link)

    def _links(self) -> list[Path]:
        """Newest first, since ids grow with time."""
        return sorted(filter(Path.is_symlink, self.index.glob("*")), reverse=True)

    def _remove(self, link: Path) -> None:
        if is_copy(str(copy := link.readlink())):
            remove_copy(copy)
        link.unlink(missing_ok=True)
