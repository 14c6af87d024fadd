"""Marks that prove that a command never began, so that a resumed run may still run it.

A mark is made before the command's intent is recorded, and the supervisor removes it before it
starts the command. Only a mark that is there proves anything, so losing one is always safe.
"""

import os
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tamago.adapters import folder_times
from tamago.adapters.commands.folders import LONGEST_SECONDS

UNBEGUN = ".unbegun"
"""The folder of the marks, among the commands' folders."""

WRITING = 1
"""The most seconds between the time that a mark states and the time that its file has."""


@dataclass(eq=False, repr=False)
class UnbegunMarks:
    """Makes and checks the marks, beside the commands' folders in `root`."""

    root: Path

    def path(self, command_id: str) -> Path:
        return self.root / UNBEGUN / command_id

    def make(self, command_id: str) -> None:
        """Makes a command's mark. Raises OSError."""
        self.root.mkdir(mode=0o700, exist_ok=True)
        (self.root / UNBEGUN).mkdir(mode=0o700, exist_ok=True)
        with self.path(command_id).open("w") as mark:
            mark.write(f"{_boot()} {os.fstat(mark.fileno()).st_ino} {folder_times.seconds_now()!r}")

    def holds(self, command_id: str) -> bool:
        """Whether the mark is the very file that was made, since the machine last started.

        A power cut can undo its removal, which is not synced, and so can a copy that is put back.
        """
        try:
            boot, inode, made = self.path(command_id).read_text().split()
            found = self.path(command_id).stat()
            untouched = abs(found.st_ctime - float(made)) <= WRITING
            return boot == _boot() and int(inode) == found.st_ino and untouched
        except (OSError, ValueError):
            return False

    def prune(self) -> None:
        """Removes the old marks of commands that were refused, stopped or never resumed."""
        for mark in (self.root / UNBEGUN).glob("*"):
            with suppress(OSError):
                if folder_times.seconds_now() - mark.stat().st_mtime > LONGEST_SECONDS:
                    mark.unlink()

    def remove_all(self) -> None:
        shutil.rmtree(self.root / UNBEGUN, ignore_errors=True)


@cache
def _boot() -> str:
    if sys.platform == "linux":
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    import psutil

    return repr(psutil.boot_time())
