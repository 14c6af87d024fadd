"""The blocking file operations. A sandbox runs this file as a script, so it needs no package.

Each takes a path, bytes and numbers, and gives bytes, which cross a pipe as they are.
"""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

SIZE_BYTES = 8
LISTED = 300

PINNED = "="
"""Before a path, it says that links were resolved when the path was checked. None is followed."""

_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


def read(path: str, _: bytes, offset: int, count: int) -> bytes:
    """The file's size, then up to `count` bytes from `offset`."""
    with _opened(path) as file:
        size = os.fstat(file.fileno()).st_size
        if offset:
            file.seek(offset)
        return size.to_bytes(SIZE_BYTES) + (file.read(count) or b"")


def line_start(path: str, _: bytes, line: int) -> bytes:
    with _opened(path) as file:
        return find_line(file, line).to_bytes(SIZE_BYTES)


def find_line(file: BinaryIO, line: int) -> int:
    """Gives the offset at which a line starts, counting from 1, or else the file's end."""
    offset, to_pass = 0, line - 1
    while to_pass and (block := file.read(64 * 1024)):
        if (ends := block.count(b"\n")) >= to_pass:
            return offset + len(block) - len(block.split(b"\n", to_pass)[-1])
        offset, to_pass = offset + len(block), to_pass - ends
    return offset


def names(path: str, _: bytes) -> bytes:
    with _reached(path) as (folder, name):
        listed = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
    try:
        with os.scandir(listed) as entries:
            found = [entry.name + "/" * _is_folder(entry) for entry in islice(entries, LISTED + 1)]
    finally:
        os.close(listed)
    return os.fsencode("\n".join(sorted(found[:LISTED]) + ["…"] * (len(found) > LISTED)))


def write(path: str, data: bytes) -> bytes:
    """Swaps in a whole new file, unless that would lose the old one's owner or other names."""
    with _reached(path, making=True) as (folder, name):
        try:
            old = _regular(folder, name)
        except FileNotFoundError:
            _swap(folder, name, data, None)
            return b""
        if old.st_nlink == 1 and os.access(name, os.W_OK, dir_fd=folder):
            try:
                _swap(folder, name, data, old)
                return b""
            except OSError as error:
                # The folder is closed to us, the owner is another, or the file is a mount point.
                if error.errno not in (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS):
                    raise
        in_place = os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK
        with os.fdopen(os.open(name, in_place, dir_fd=folder), "wb") as file:
            file.write(data)
    return b""


def create(path: str, data: bytes) -> bytes:
    """Writes a new file. It fails if anything is there, even a link."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    _fill(None, path, data, None)
    return b""


def remove(path: str, _: bytes) -> bytes:
    Path(path).unlink(missing_ok=True)
    return b""


@contextmanager
def _reached(path: str, *, making: bool = False) -> Iterator[tuple[int, str]]:
    """Opens the folder that holds a path, step by step, and gives it with the last name.

    A command that swaps in a link meanwhile makes this fail, and cannot lead it elsewhere.
    """
    resolved = path.removeprefix(PINNED) if path.startswith(PINNED) else os.path.realpath(path)
    *above, name = resolved.split("/")[1:]
    folder = os.open("/", _FOLDER)
    try:
        for each in above:
            try:
                inner = os.open(each, _FOLDER, dir_fd=folder)
            except FileNotFoundError:
                if not making:
                    raise
                with suppress(FileExistsError):
                    os.mkdir(each, dir_fd=folder)
                inner = os.open(each, _FOLDER, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder, name or "."
    finally:
        os.close(folder)


def _opened(path: str) -> BinaryIO:
    with _reached(path) as (folder, name):
        _regular(folder, name)
        flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW
        return os.fdopen(os.open(name, flags, dir_fd=folder), "rb")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # It is a link that cannot be followed.
        return False


def _regular(folder: int, name: str) -> os.stat_result:
    # Checked before opening, which blocks on a FIFO and has effects on some devices.
    status = os.stat(name, dir_fd=folder, follow_symlinks=False)
    if stat.S_ISLNK(status.st_mode):
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, "It is a folder")
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "It is a FIFO, socket or device; use bash with a timeout")
    return status


def _swap(folder: int, name: str, data: bytes, old: os.stat_result | None) -> None:
    draft = f".tamago-{os.urandom(6).hex()}"
    try:
        _fill(folder, draft, data, old)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with suppress(OSError):
            os.unlink(draft, dir_fd=folder)


def _fill(folder: int | None, name: str, data: bytes, like: os.stat_result | None) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(name, flags, 0o600 if like else 0o666, dir_fd=folder)
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)
        file.flush()
        if like:
            os.fchown(descriptor, like.st_uid, like.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(like.st_mode))
        os.fsync(descriptor)


Operation = Callable[..., bytes]

if __name__ == "__main__":
    name, path, *numbers = sys.argv[1:]
    operation: Operation = globals()[name]
    try:
        sys.stdout.buffer.write(operation(path, sys.stdin.buffer.read(), *map(int, numbers)))
    except OSError as error:
        sys.stderr.write(str(error.strerror))
        sys.exit(error.errno or errno.EIO)
