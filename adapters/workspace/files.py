"""Files as the tools may see them. Every method raises Failed with a message fit to show."""

import asyncio
import errno
import os
import sys
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tamago.adapters import saved_settings
from tamago.adapters.locks import identity
from tamago.adapters.subprocesses import run_program
from tamago.adapters.workspace import disk
from tamago.adapters.workspace.launcher import Launcher
from tamago.adapters.workspace.places import Pinned, is_within
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.application.edges import collector
from tamago.domain.errors import Failed
from tamago.domain.history.edges import FileRead

INLINE = 64 * 1024
"""A read of up to this many bytes takes less time than handing it to a thread."""

HEAD_BYTES = 16 * 1024 * 1024
"""How much of a file is read to tell its kind and its encoding."""

WHOLE_LIMIT = 64 * 1024 * 1024
"""The most bytes of a file that is converted or edited, which takes all of it."""

SANDBOX_TIMEOUT = 60


class FileError(Failed):
    def __init__(self, verb: str, path: Path, code: int | None, reason: str | None) -> None:
        super().__init__(f"Cannot {verb} {path}: {reason}.")
        self.code = code


class Piece(NamedTuple):
    data: bytes
    size: int
    """Of the whole file. Files under /proc claim to have none."""


class Files:
    """Reads and writes for the tools, with only their rights."""

    def __init__(
        self, launcher: Launcher, database: Path, scratch: ScratchDisk | None = None
    ) -> None:
        self._launcher = launcher
        self._database = database
        self._scratch = scratch

    async def piece(self, path: Path, offset: int, length: int) -> Piece:
        quick = length <= INLINE
        try:
            answer = await self._do("read", disk.read, path, b"", offset, length, quick=quick)
        except FileError as error:
            _notice(path, found="nothing", withheld=error.code != errno.ENOENT)
            raise
        piece = Piece(answer[disk.SIZE_BYTES :], int.from_bytes(answer[: disk.SIZE_BYTES]))
        whole = not offset and len(piece.data) >= piece.size
        _notice(path, piece.data if whole else b"", **({} if whole else {"withheld": True}))
        return piece

    async def head(self, path: Path) -> Piece:
        """Reads the start of a file, which is all of most files."""
        head = await self.piece(path, 0, INLINE)
        return head if len(head.data) < INLINE else await self.piece(path, 0, HEAD_BYTES)

    async def read(self, path: Path, *, limit: int) -> bytes:
        data, _ = await self.piece(path, 0, limit + 1)
        if len(data) > limit:
            raise FileError("read", path, errno.EFBIG, f"It is larger than {limit:,} bytes")
        return data

    async def read_if_there(self, path: Path, *, limit: int) -> bytes | None:
        try:
            return await self.read(path, limit=limit)
        except FileError as error:
            if error.code == errno.ENOENT:
                return None
            raise

    async def line_start(self, path: Path, line: int) -> int:
        """Finds the offset of a line, counting from 1, without holding the file in memory."""
        return int.from_bytes(await self._do("read", disk.line_start, path, b"", line))

    async def names(self, folder: Path) -> bytes:
        """A line for each of the folder's first entries."""
        names = await self._do("list", disk.names, folder)
        _notice(folder, names, found="folder", withheld=names.count(b"\n") >= disk.LISTED)
        return names

    async def write(self, path: Path, data: bytes) -> None:
        """Creates missing folders, and keeps an existing file's mode, owner and links."""
        try:
            await self._do("write", disk.write, path, data)
        except FileError:
            _notice(path.parent, found="folder", withheld=True)  # No copy would fail alike.
            raise

    async def create(self, path: Path, data: bytes) -> Path:
        """Writes a new file, and gives its path. If `a.txt` is taken, that is `a-2.txt`."""
        numbers, free = count(2), path
        while True:
            try:
                await self._do("write", disk.create, free, data)
            except FileError as error:
                number = next(numbers)
                if error.code != errno.EEXIST or number > 1000:
                    raise
                free = path.with_stem(f"{path.stem}-{number}")
            else:
                return free

    async def remove(self, path: Path) -> None:
        await self._do("remove", disk.remove, path)

    async def _do(
        self,
        verb: str,
        operation: disk.Operation,
        path: Path,
        data: bytes = b"",
        *numbers: int,
        quick: bool = False,
    ) -> bytes:
        try:
            place = self._scratch.place_of(path) if self._scratch else path
            name = disk.PINNED * isinstance(place, Pinned) + str(place)
            self._require_open(place, verb)
            if self._launcher.sandbox:
                return await self._sandboxed(data, operation.__name__, name, *numbers)
            # Closing any handle on the database would drop this process's SQLite locks.
            if identity(place) in self._database_files:
                raise OSError(errno.EPERM, "It is Tamago's database; use `tamago runs`")
            if quick:
                return operation(name, data, *numbers)
            return await asyncio.to_thread(operation, name, data, *numbers)
        except OSError as error:
            raise FileError(verb, path, error.errno, error.strerror or "It took too long") from None
        except ValueError:
            raise Failed("A path cannot hold a NUL character.") from None

    def _require_open(self, place: Path, verb: str) -> None:
        """Keeps tools from the saved keys, and from changing code that runs inside Tamago."""
        config = self._database.parent
        settings, target = f"{config}/{saved_settings.NAME}", _folded(place)
        saved = identity(settings)
        if target == _folded(settings) or (saved and identity(place) == saved):
            raise OSError(errno.EPERM, "It holds Tamago's keys; the owner can run `tamago setup`")
        keys = config / "matrix"
        linked = {identity(each) for each in keys.glob("*")} - {None}
        if is_within(target, _folded(keys)) or identity(place) in linked:
            raise OSError(errno.EPERM, "It holds the keys of Tamago's Matrix device")
        if verb in ("write", "remove") and is_within(target, _folded(f"{config}/tools")):
            raise OSError(errno.EPERM, "Only the owner can change Tamago's Python tools")

    async def _sandboxed(self, data: bytes, *arguments: object) -> bytes:
        argv = self._launcher.argv(sys.executable, "-IS", disk.__file__, *map(str, arguments))
        done = await run_program(argv, data, seconds=SANDBOX_TIMEOUT, env={})
        if done.returncode:
            raise OSError(done.returncode, done.stderr.decode(errors="replace").strip(".\n"))
        return done.stdout

    @cached_property
    def _database_files(self) -> set[tuple[int, int]]:
        real = self._database.resolve()
        identities = (identity(Path(f"{real}{suffix}")) for suffix in ("", "-wal", "-shm"))
        return set(filter(None, identities))


def _folded(path: Path | str) -> str:
    """Gives a real path in lower case, since some disks ignore letter case."""
    return (str(path) if isinstance(path, Pinned) else os.path.realpath(path)).lower()


def _notice(path: Path, data: bytes = b"", **fields: object) -> None:
    if (noticed := collector()) is not None:
        noticed.append(FileRead.of(str(path), data).but(**fields))
