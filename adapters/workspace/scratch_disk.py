"""A folder that stands in for the whole disk, so that file tools reach nothing outside it."""

import errno
import os
from dataclasses import dataclass
from pathlib import Path


def spelled_out(path: Path) -> Path:
    """An absolute path without `.` and `..`, worked out without a look at the disk."""
    return Path("/", os.path.normpath(Path("/", path)).lstrip("/"))


@dataclass(frozen=True)
class ScratchDisk:
    """Keeps `/a/b` at `root/a/b`. `config` and `home` are where `skills:` and `~` lead."""

    root: Path
    config: Path = Path("/config")
    home: Path = Path("/home")

    def place_of(self, path: Path | str) -> Path:
        """Where a path is really kept. Raises OSError if a link there leads out of the root."""
        root = Path(os.path.realpath(self.root))
        place = root / spelled_out(Path(path)).relative_to("/")
        if not Path(os.path.realpath(place)).is_relative_to(root):
            raise OSError(errno.EACCES, "It leads out of the scratch copy")
        return place
