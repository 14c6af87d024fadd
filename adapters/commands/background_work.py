"""What the commands that go on in the background are doing to files."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters import folder_times
from tamago.adapters.commands.environment import COMMAND_ID
from tamago.adapters.commands.folders import CommandFolder

LEAVING = 1
"""Seconds in which a supervisor exits after its command, unless that has left children."""


@dataclass(frozen=True)
class BackgroundWork:
    """Looks at the commands that have their folders in `root`."""

    root: Path

    def alive(self) -> set[str]:
        """The ids of the commands that still have processes."""
        folders = (CommandFolder(path) for path in self.root.glob("*"))
        latest = folder_times.seconds_now() - LEAVING
        return {f.path.name for f in folders if f.supervised and (f.ended_at or 0) < latest}

    def open_for_writing(self, commands: set[str]) -> set[str]:
        """The paths that these commands hold open to write, where the system tells that."""
        import psutil

        paths = set[str]()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(COMMAND_ID) in commands:
                    files = process.open_files()
                    paths |= {f.path for f in files if getattr(f, "flags", 0) & os.O_ACCMODE}
        return paths
