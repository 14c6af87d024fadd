"""Puts files in place, one atomic step at a time, and never through a link.

It runs as a script with the tools' rights, so it needs no package. It reads steps from its input
until that ends, and then writes the outcome of each: nothing if it is done, or else the reason.
"""

import errno
import hashlib
import marshal
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Literal

State = dict[str, Any]
"""The fields of a `PathState`."""

DRAFT = ".tamago-restoring"
"""Always the same name, so that a second try clears what a crash left."""

KINDS: dict[int, Literal["file", "folder", "link", "pipe"]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "link",
    stat.S_IFIFO: "pipe",
}
PASSING = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
CHANGED_SINCE = "something else has changed it since"
REASONS = {
    errno.ENOENT: "its folder is gone",
    errno.ENOTDIR: "its folder has become a link or a file",
    errno.ELOOP: "its folder has become a link or a file",
    errno.ENOTEMPTY: "it holds other files",
}


@contextmanager
def folder_of(path: str) -> Iterator[tuple[int, str]]:
    """Opens the folder of an absolute path, following no link. Gives it and the last name."""
    *names, last = path.split("/")[1:]
    folder = os.open("/", PASSING)
    try:
        for name in names:
            folder, above = os.open(name, PASSING, dir_fd=folder), folder
            os.close(above)
        yield folder, last
    finally:
        os.close(folder)


def take(path: str, expected: State | None, wanted: State | None, source: str, data: bytes) -> str:
    """Takes one step, unless it has been taken already. Gives the reason if it may not."""
    if _is_at(path, wanted):
        return ""
    with ExitStack() as held:
        folder, name = held.enter_context(folder_of(path))
        if not _is(folder, name, None if source else expected):
            return CHANGED_SINCE
        held.enter_context(_writable(folder))
        if source and wanted:
            if not _is_at(source, expected):
                return CHANGED_SINCE
            origin, old_name = held.enter_context(folder_of(source))
            held.enter_context(_writable(origin))
            os.rename(old_name, name, src_dir_fd=origin, dst_dir_fd=folder)
            _set_mode(folder, name, wanted["mode"])
        elif wanted is None:
            _remove(folder, name)
        elif expected and wanted["kind"] != "link" and _same_bytes(expected, wanted):
            _set_mode(folder, name, wanted["mode"])
        else:
            _put(folder, name, wanted, data)
    return ""


def _same_bytes(one: State, other: State) -> bool:
    return bool(one["lost"] or other["lost"] or one["content"] == other["content"])


def _is_at(path: str, state: State | None) -> bool:
    try:
        with folder_of(path) as (folder, name):
            return _is(folder, name, state)
    except (FileNotFoundError, NotADirectoryError):
        return state is None


def _status(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        return None


def _is(folder: int, name: str, state: State | None) -> bool:
    status = _status(folder, name)
    if status is None or state is None:
        return status is None and state is None
    if KINDS.get(stat.S_IFMT(status.st_mode)) != state["kind"]:
        return False
    if state["kind"] == "link":
        return bool(os.readlink(name, dir_fd=folder) == state["content"])
    if state["mode"] >= 0 and stat.S_IMODE(status.st_mode) != state["mode"]:
        return False
    if state["kind"] != "file":
        return True
    if status.st_size != state["size"] or not state["content"]:
        return (status.st_size, status.st_mtime_ns) == (state["size"], state["modified"])
    with os.fdopen(os.open(name, READING, dir_fd=folder), "rb") as file:
        return bool(hashlib.file_digest(file, "sha256").hexdigest() == state["content"])


@contextmanager
def _writable(folder: int) -> Iterator[None]:
    """Opens a read-only folder of one's own for the length of a step."""
    status = os.fstat(folder)
    closed = not status.st_mode & stat.S_IWUSR and status.st_uid == os.geteuid()
    if closed:
        os.chmod(".", status.st_mode | stat.S_IWUSR, dir_fd=folder)
    try:
        yield
    finally:
        if closed:
            os.chmod(".", status.st_mode, dir_fd=folder)


def _set_mode(folder: int, name: str, mode: int) -> None:
    if mode < 0:
        return
    try:
        descriptor = os.open(name, READING, dir_fd=folder)
    except PermissionError:
        # A link would have given another error.
        os.chmod(name, mode, dir_fd=folder)
        return
    try:
        os.fchmod(descriptor, mode)
    finally:
        os.close(descriptor)


def _remove(folder: int, name: str) -> None:
    if status := _status(folder, name):
        (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(name, dir_fd=folder)


def _put(folder: int, name: str, wanted: State, data: bytes) -> None:
    old, mode = _status(folder, name), wanted["mode"]
    if mode < 0 and old:
        mode = stat.S_IMODE(old.st_mode)
    if mode > 0 and wanted["kind"] == "file" and os.geteuid() == 0:
        # The file's earlier owner is not known, and it must not come to run as root.
        mode &= ~(stat.S_ISUID | stat.S_ISGID)
    _remove(folder, DRAFT)
    try:
        if wanted["kind"] == "link":
            os.symlink(wanted["content"], DRAFT, dir_fd=folder)
        elif wanted["kind"] == "folder":
            os.mkdir(DRAFT, dir_fd=folder)
        elif wanted["kind"] == "pipe":
            os.mkfifo(DRAFT, dir_fd=folder)
        else:
            flags, first_mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode < 0 else 0o600
            with os.fdopen(os.open(DRAFT, flags, first_mode, dir_fd=folder), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        like = old or os.fstat(folder)
        with suppress(PermissionError):
            os.chown(DRAFT, like.st_uid, like.st_gid, dir_fd=folder, follow_symlinks=False)
        if wanted["kind"] != "link":
            _set_mode(folder, DRAFT, mode)
        os.rename(DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        _remove(folder, DRAFT)
        raise


def _main() -> None:
    outcomes = []
    with suppress(EOFError):
        while True:
            try:
                outcomes.append(take(*marshal.load(sys.stdin.buffer)))
            except OSError as error:
                outcomes.append(REASONS.get(error.errno or 0) or str(error.strerror).lower())
    marshal.dump(outcomes, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
