"""What is mounted where in this container, and where on the host it comes from."""

import re
from pathlib import Path
from typing import NamedTuple

WORKSPACE = Path("/app/workspace")


class Mount(NamedTuple):
    device: str
    source: Path
    """Within its device."""

    def holds(self, other: "Mount") -> bool:
        return self.device == other.device and other.source.is_relative_to(self.source)


def mounts() -> dict[Path, Mount]:
    text = Path("/proc/self/mountinfo").read_text(errors="surrogateescape")
    rows = (line.split(" ") for line in text.split("\n") if line)
    return {_path(row[4]): Mount(row[2], _path(row[3])) for row in rows}


def covers() -> list[str]:
    """The mounts that protect files in the workspace. Replacing such a file undoes its mount."""
    return sorted(str(point) for point in mounts() if point.parent == WORKSPACE)


def _path(field: str) -> Path:
    return Path(re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field))
