"""Reads a text file that a user wrote."""

import os
import stat
from pathlib import Path

from tamago.adapters.encodings import decoded
from tamago.domain.errors import TamagoError

LARGEST = 1024 * 1024


class FileProblem(TamagoError):
    """A fault in a user's file. It reads as `path:line: what is wrong and how to fix it`."""

    def __init__(self, path: Path | str, line: int, text: str) -> None:
        super().__init__(f"{path}:{line}: {text}")
        self.path, self.line, self.text = Path(path), line, text


def read_text(path: Path | str, *, root: Path | None = None) -> str:
    """Reads a file in any usual encoding, and gives it with no BOM and with `\\n` line ends.

    No link may lead out of `root`. Give one wherever tools can write, since this process can
    read more than they can.
    """
    try:
        text = decoded(_read(path, root))
    except OSError as error:
        raise FileProblem(path, 1, f"Cannot read it: {error.strerror}.") from None
    if "\0" in text:
        raise FileProblem(path, 1, "This is not text. Save it as plain text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read(path: Path | str, root: Path | None) -> bytes:
    if root:
        require_within(root, os.path.realpath(path), path)
    status = os.stat(path)  # noqa: PTH116
    if not stat.S_ISREG(status.st_mode):
        raise FileProblem(path, 1, "This is not a regular file. Replace it with a text file.")
    if status.st_size > LARGEST:
        raise FileProblem(path, 1, "It is over 1 MiB. Move the details to files beside it.")
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        # Where the system says what was opened, a link swapped in meanwhile is caught too.
        if root and (opened := Path(f"/proc/self/fd/{descriptor}")).is_symlink():
            require_within(root, opened.readlink(), path)
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)


def require_within(root: Path, target: Path | str, path: Path | str) -> None:
    if not Path(target).is_relative_to(os.path.realpath(root)):
        raise FileProblem(path, 1, f"It is a link that leads out of {root}. Copy it in instead.")
