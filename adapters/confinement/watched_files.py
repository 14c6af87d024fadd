"""Puts back the protected files that a sandbox cannot guard, such as those that do not exist yet.

The supervisor imports this for every confined command, so it does without pathlib and contextlib,
which take longer to load than the command takes to start. It may have rights that commands lack,
and so follows no link that one could have left.
"""

import os
import stat

MOST_BYTES = 1024 * 1024
MOST_ENTRIES = 500
DEEPEST = 20

State = tuple[str, "bytes | tuple[tuple[str, State], ...]", int] | None
"""A file's kind, what it holds or leads to, and its mode. None if there is no file."""

UNKNOWN: State = "other", b"", 0
"""The state of what is too large to keep, or is no file, folder or link."""

_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_PASSING = getattr(os, "O_PATH", os.O_RDONLY) | os.O_NOFOLLOW | os.O_DIRECTORY


class Folder:
    """Opens a folder by its real path."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> int:
        self._open = os.open("/", _PASSING)
        for name in filter(None, self._path.split("/")):
            outer = self._open
            try:
                self._open = os.open(name, _PASSING, dir_fd=outer)
            finally:
                os.close(outer)
        return self._open

    def __exit__(self, *_: object) -> None:
        os.close(self._open)


def state_of(path: str) -> State:
    """Reads what stands at a path, of which only the last part may be a link."""
    folder, _, name = path.rpartition("/")
    try:
        os.lstat(path)
        with Folder(folder) as parent:
            return state_in(parent, name)
    except FileNotFoundError:
        return None
    except OSError:
        return UNKNOWN


def state_in(parent: int, name: str) -> State:
    """Reads what stands at a name in an open folder. It never waits on a FIFO."""
    entries, size = MOST_ENTRIES, MOST_BYTES

    def read(parent: int, name: str, depth: int) -> State:
        nonlocal entries, size
        status = os.lstat(name, dir_fd=parent)
        kind, mode = stat.S_IFMT(status.st_mode), status.st_mode & 0o777
        entries, size = entries - 1, size - status.st_size * (kind == stat.S_IFREG)
        if kind == stat.S_IFLNK:
            return "link", os.fsencode(os.readlink(name, dir_fd=parent)), 0
        if kind not in (stat.S_IFREG, stat.S_IFDIR) or min(entries, size, DEEPEST - depth) < 0:
            raise OSError
        opened = os.open(name, _READING, dir_fd=parent)
        try:
            if kind == stat.S_IFREG:
                return "file", os.read(opened, status.st_size), mode
            names = sorted(os.listdir(opened))  # noqa: PTH208
            return "folder", tuple((each, read(opened, each, depth + 1)) for each in names), mode
        finally:
            os.close(opened)

    try:
        return read(parent, name, 0)
    except OSError:
        return UNKNOWN if entries < MOST_ENTRIES else None


def changed(watched: dict[str, State]) -> list[str]:
    return [path for path, was in watched.items() if state_of(path) != was]


def put_back(path: str, was: State) -> None:
    folder, _, name = path.rpartition("/")
    with Folder(folder) as parent:
        replace(parent, name, was)


def replace(parent: int, name: str, state: State) -> None:
    """Puts a state at a name. What stood there is renamed, as it may be the user's own work."""
    owner = os.fstat(parent)
    # A command may have closed the folder to keep its change in place.
    if owner.st_mode & 0o700 != 0o700:
        _reopen(parent, stat.S_IMODE(owner.st_mode) | 0o700)
    aside = f"{name}.blocked-{os.urandom(4).hex()}"
    try:  # noqa: SIM105
        os.rename(name, aside, src_dir_fd=parent, dst_dir_fd=parent)
    except FileNotFoundError:
        pass
    _create(parent, name, state, owner)


def _reopen(folder: int, mode: int) -> None:
    # Linux changes no mode through a descriptor that was opened only to pass through.
    os.chmod(f"/proc/self/fd/{folder}" if hasattr(os, "O_PATH") else folder, mode)  # noqa: PTH101


def _create(parent: int, name: str, state: State, owner: os.stat_result) -> None:
    match state:
        case ("link", bytes(target), _):
            os.symlink(target, name, dir_fd=parent)
        case ("file", bytes(data), mode):
            made = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=parent)
            with os.fdopen(made, "wb") as file:
                file.write(data)
                os.fchmod(made, mode)
        case ("folder", tuple(entries), mode):
            os.mkdir(name, dir_fd=parent)
            made = os.open(name, _READING | os.O_DIRECTORY, dir_fd=parent)
            try:
                for each, within in entries:
                    _create(made, each, within, owner)
                os.fchmod(made, mode)
            finally:
                os.close(made)
        case _:
            return
    if os.getuid() == 0:
        os.chown(name, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)
