"""Puts back the protected files that a sandbox cannot guard, such as those that do not exist yet.

The supervisor imports this, so it uses nothing but the standard library.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 1024 * 1024

State = tuple[str, bytes, int] | None
"""A file's kind, what it holds or leads to, and its mode. None if there is no file."""


def state_of(path: str) -> State:
    """Follows no link and waits on no FIFO, since a command may have put either there."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return "link", bytes(Path(path).readlink()), 0
        if not stat.S_ISREG(status.st_mode) or status.st_size > MOST_BYTES:
            return "other", b"", 0
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return "file", file.read(MOST_BYTES) or b"", status.st_mode & 0o777
    except FileNotFoundError:
        return None
    except OSError:
        return "other", b"", 0


def changed(watched: dict[str, State]) -> list[str]:
    return [path for path, was in watched.items() if state_of(path) != was]


def put_back(path: str, was: State) -> None:
    """What stands there is kept under another name, as it may be the user's own work."""
    folder = Path(path).parent
    owner = folder.stat()
    # A command may have closed the folder to keep its change in place.
    if owner.st_mode & 0o700 != 0o700:
        folder.chmod(stat.S_IMODE(owner.st_mode) | 0o700)
    with suppress(FileNotFoundError):
        Path(path).rename(f"{path}.blocked-{os.urandom(4).hex()}")
    match was:
        case ("link", target, _):
            Path(path).symlink_to(os.fsdecode(target))
        case ("file", data, mode):
            with Path(path).open("xb") as file:
                file.write(data)
                os.fchmod(file.fileno(), mode)
        case _:
            return
    with suppress(PermissionError):
        os.lchown(path, owner.st_uid, owner.st_gid)
