"""A folder that stands in for the whole disk, so that file tools reach nothing outside it."""

import errno
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tamago.adapters.workspace.places import real
from tamago.application.lookups import is_answered_by_record
from tamago.domain.history.edges import FileRead


def spelled_out(path: Path) -> Path:
    """An absolute path without `.` and `..`, worked out without a look at the disk."""
    return Path("/", os.path.normpath(Path("/", path)).lstrip("/"))


def as_recorded(path: Path) -> Path:
    """Where a path leads by the links that a record names, which are the only ones followed."""
    return spelled_out(real(path) if is_answered_by_record() else path)


@dataclass(frozen=True)
class ScratchDisk:
    """Keeps `/a/b` at `root/a/b`. `config` and `home` are where `skills:` and `~` lead."""

    root: Path
    config: Path = Path("/config")
    home: Path = Path("/home")

    def place_of(self, path: Path | str) -> Path:
        """Where a path is really kept. Raises OSError if a link there leads out of the root."""
        place = f"{self._real_root}/{os.path.normpath(f'/{path}').lstrip('/')}"
        if not f"{os.path.realpath(place)}/".startswith(f"{self._real_root}/"):
            raise OSError(errno.EACCES, "It leads out of the scratch copy")
        return Path(place)

    @cached_property
    def _real_root(self) -> str:
        return os.path.realpath(self.root)

    def lay_out(self, found: Sequence[FileRead]) -> bool:
        """Makes the disk hold what a tool found. False if the record does not allow it."""
        if any(each.withheld for each in found):
            return False
        try:
            if not all(self._is_file(each) for each in found):
                self.clear()
            for each in found:
                if each.found == "file":
                    self._put(each.path, each.data)
                elif each.found == "folder":
                    names = each.text.split("\n") if each.text else []
                    for name in ["", *names]:
                        self._put(f"{each.path}/{name}", b"")
        except (OSError, ValueError, RecursionError):
            return False
        return True

    def clear(self) -> None:
        if self.root.exists():
            shutil.rmtree(self.root)

    def _is_file(self, found: FileRead) -> bool:
        """Whether it only takes the place of a file, so that what lies around does not matter."""
        return found.found == "file" and self.place_of(found.path).is_file()

    def _put(self, path: str, data: bytes) -> None:
        """Makes a file, or a folder if the path ends in a slash."""
        place = self.place_of(path)
        if path.endswith("/"):
            place.mkdir(parents=True, exist_ok=True)
            return
        # Some file systems wait for the disk when a file is emptied and written again.
        try:
            place.unlink()
        except FileNotFoundError:
            place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(data)
