"""Writes a snapshot out into an empty folder."""

import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from tamago.adapters.rewind.copying import UNREADABLE
from tamago.adapters.rewind.walk import opened
from tamago.domain.history.changes import PathState

MOST_UNKEPT = 1 << 30
"""The bytes that are taken from today's workspace, for files of which the store has no copy."""


def write_out(
    states: Mapping[str, PathState], root: str, into: Path, content: Callable[[str], bytes | None]
) -> list[str]:
    """Gives the paths that it had to leave out. A link into the workspace leads into the copy."""
    missing, folders, room = [], {root: 0o700}, MOST_UNKEPT
    into.mkdir(parents=True, exist_ok=True)
    for path, state in sorted(states.items()):
        copy = into / path.removeprefix(f"{root}/")
        if path.rpartition("/")[0] not in folders:
            continue
        if state.kind == "folder":
            copy.mkdir()
            folders[path] = state.mode
        elif state.kind == "link":
            inside = f"{state.content}/".startswith(f"{root}/")
            copy.symlink_to(f"{into}{state.content[len(root) :]}" if inside else state.content)
        elif state.kind == "pipe":
            os.mkfifo(copy, state.mode)
        else:
            if not state.lost and (data := content(state.content)) is not None:
                copy.write_bytes(data)
            elif state.size <= room and _copy_unchanged(path, state, copy):
                room -= state.size
            else:
                missing.append(path)
                continue
            copy.chmod(state.mode & 0o777)
            os.utime(copy, ns=(state.modified, state.modified))
    del folders[root]
    for path, mode in reversed(folders.items()):
        (into / path.removeprefix(f"{root}/")).chmod(mode)
    return missing


def _copy_unchanged(path: str, state: PathState, copy: Path) -> bool:
    if state.lost == UNREADABLE:
        return False
    try:
        with opened(path) as descriptor, open(descriptor, "rb", closefd=False) as file:
            status = os.fstat(descriptor)
            if (status.st_size, status.st_mtime_ns, status.st_ino) != state.identity:
                return False
            with copy.open("wb") as written:
                shutil.copyfileobj(file, written)
    except OSError:
        copy.unlink(missing_ok=True)
        return False
    return True
