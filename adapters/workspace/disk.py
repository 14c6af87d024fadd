"""The blocking file operations. A sandbox runs this file as a script, so it needs no package.

Each takes a path, bytes and numbers, and gives bytes, which cross a pipe as they are.
"""

import errno
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

SIZE_BYTES = 8
LISTED = 300


def read(path: str, _: bytes, offset: int, count: int) -> bytes:
    """The file's size, then up to `count` bytes from `offset`."""
    _regular(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if offset:
            file.seek(offset)
        return size.to_bytes(SIZE_BYTES) + (file.read(count) or b"")


def line_start(path: str, _: bytes, line: int) -> bytes:
    _regular(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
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
    with os.scandir(path) as entries:
        # Unlike the entry's own test, this one does not raise for a link that cannot be followed.
        found = [e.name + "/" * os.path.isdir(e) for e in islice(entries, LISTED + 1)]  # noqa: PTH112
    return os.fsencode("\n".join(sorted(found[:LISTED]) + ["…"] * (len(found) > LISTED)))


def write(path: str, data: bytes) -> bytes:
    """Swaps in a whole new file, unless that would lose the old one's owner or other names."""
    target = Path(os.path.realpath(path))
    try:
        old = _regular(path)
    except FileNotFoundError:
        old = None
        target.parent.mkdir(parents=True, exist_ok=True)
    if old is None:
        _swap(target, data, None)
    elif old.st_nlink > 1 or not os.access(target, os.W_OK):
        target.write_bytes(data)
    else:
        try:
            _swap(target, data, old)
        except OSError as error:
            # The folder is closed to us, the owner is another, or the file is a mount point.
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS):
                raise
            target.write_bytes(data)
    return b""


def create(path: str, data: bytes) -> bytes:
    """Fails if anything is there, even a link."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    _fill(Path(path), data, None)
    return b""


def remove(path: str, _: bytes) -> bytes:
    Path(path).unlink(missing_ok=True)
    return b""


def _regular(path: str) -> os.stat_result:
    # Checked before opening, which blocks on a FIFO and has effects on some devices.
    status = os.stat(path)  # noqa: PTH116
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, "It is a folder")
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "It is a FIFO, socket or device; use bash with a timeout")
    return status


def _swap(target: Path, data: bytes, old: os.stat_result | None) -> None:
    draft = target.with_name(f".tamago-{os.urandom(6).hex()}")
    try:
        _fill(draft, data, old)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _fill(path: Path, data: bytes, like: os.stat_result | None) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if like else 0o666)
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
