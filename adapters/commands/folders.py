"""The folders beside the log in which supervisors keep each command's output and ending."""

import fcntl
import hashlib
import marshal
import os
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from tamago.adapters.commands.supervisor import ACCEPTED, ENDING, MAY_RUN
from tamago.adapters.confinement.watched_files import State, state_of
from tamago.adapters.locks import is_locked
from tamago.domain.confinement import Reach
from tamago.domain.errors import Failed

MOST_BYTES = 256 * 1024 * 1024
MOST_FOLDERS = 500
LONGEST_SECONDS = 7 * 24 * 3600

_LOCK, _DEADLINE, _REACH, _GUARDED, _WANTED = "lock", "deadline", "reach", "guarded", "wanted"


@dataclass(frozen=True)
class CommandFolder:
    """One command's folder, through which its supervisor and any Tamago process talk."""

    path: Path

    def create(self, timeout: float | None, reach: Reach, guarded: Mapping[str, State]) -> int:
        """Makes the folder, and gives the open lock that its supervisor is to inherit."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        self.path.mkdir(mode=0o700)
        lock = os.open(self.path / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._write(MAY_RUN)
            if reach != "host":
                self._write(_REACH, reach)
            if guarded:
                pairs = (f"{_digest(path)}={_digest(state)}" for path, state in guarded.items())
                self._write(_GUARDED, " ".join(pairs))
            if timeout:
                self._write(_DEADLINE, f"{timeout!r} {time.time() + timeout:.0f}")
        except OSError:
            os.close(lock)
            raise
        return lock

    @property
    def supervised(self) -> bool:
        """Whether its supervisor is alive. A lock says so, since process ids are used again."""
        return is_locked(self.path / _LOCK)

    @property
    def running(self) -> bool:
        return not (self.path / ENDING).exists() and self.supervised

    @property
    def ending(self) -> list[str]:
        """The words of the supervisor's last report, or none if it made none."""
        return self._words(ENDING)

    @property
    def ended_at(self) -> float | None:
        with suppress(OSError):
            return (self.path / ENDING).stat().st_mtime
        return None

    @property
    def timeout(self) -> float | None:
        return next(map(float, self._words(_DEADLINE)), None)

    @property
    def reach(self) -> Reach:
        return cast(Reach, next(iter(self._words(_REACH)), "host"))

    @property
    def guarded(self) -> list[str]:
        """Digests of the protected files that its supervisor keeps as they were, while it lives."""
        pairs = self._words(_GUARDED)
        return pairs if pairs and self.supervised else []

    def guards(self, path: str) -> bool:
        return any(pair.startswith(f"{_digest(path)}=") for pair in self.guarded)

    def accept(self, path: str, state: State) -> None:
        """Has its supervisor keep a file as it is now. Hold the lock on the parent folder."""
        if not self.guards(path):
            return
        changes = self.path / ACCEPTED
        earlier = marshal.loads(changes.read_bytes()) if changes.exists() else {}
        self._write(ACCEPTED)
        changes.write_bytes(marshal.dumps(earlier | {path: state}))
        others = [pair for pair in self.guarded if not pair.startswith(f"{_digest(path)}=")]
        self._write(_GUARDED, " ".join([*others, f"{_digest(path)}={_digest(state)}"]))

    def ask_to_stop(self) -> None:
        (self.path / MAY_RUN).unlink(missing_ok=True)

    def keep_for_reading(self) -> None:
        """Marks the output as one that the log does not hold whole."""
        with suppress(OSError):
            self._write(_WANTED)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def _words(self, name: str) -> list[str]:
        try:
            return (self.path / name).read_text(errors="replace").split()
        except FileNotFoundError:
            return []

    def _write(self, name: str, text: str = "") -> None:
        (self.path / name).touch(0o600)
        (self.path / name).write_text(text)


def states_to_guard(paths: Collection[Path], others: Iterable[CommandFolder]) -> dict[str, State]:
    """What these files hold now, unless that is a change which another supervisor is to undo.

    Otherwise the new command's supervisor would take that change for the original, and restore it.
    """
    if not paths:
        return {}
    earlier = [pair.partition("=") for folder in others for pair in folder.guarded]
    states = {str(path): state_of(str(path)) for path in paths}
    now = {_digest(path): _digest(state) for path, state in states.items()}
    if any(now.get(path, was) != was for path, _, was in earlier):
        raise Failed("Nothing ran: a change to a protected file is being undone. Try again.")
    return states


def folder_of_commands(database: Path) -> Path:
    """Gives the folder beside the real database file, whichever link leads to that."""
    return database.resolve().with_name("commands")


def stop_strays(root: Path, known: Collection[str]) -> list[str]:
    """Stops the unknown commands that no timeout would end, and gives their ids."""
    others = (CommandFolder(path) for path in root.glob("*") if path.name not in known)
    strays = [folder for folder in others if folder.running and folder.timeout is None]
    for folder in strays:
        folder.ask_to_stop()
    return [folder.path.name for folder in strays]


def _digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=12).hexdigest()


def prune(folders: Collection[CommandFolder]) -> None:
    """Removes those that nobody can want to read, then the oldest until the rest fit the limits."""
    wanted = []
    for folder in folders:
        # Another process may be pruning too.
        with suppress(FileNotFoundError):
            if folder.supervised:
                continue
            if (folder.path / _WANTED).exists():
                files = [path.stat() for path in folder.path.iterdir()]
                size = sum(file.st_size for file in files)
                wanted.append((folder.path.stat().st_mtime, size, folder))
            else:
                folder.remove()
    total = 0
    for count, (ended, size, folder) in enumerate(sorted(wanted, key=lambda row: -row[0])):
        total += size
        if count >= MOST_FOLDERS or total > MOST_BYTES or time.time() - ended > LONGEST_SECONDS:
            folder.remove()
