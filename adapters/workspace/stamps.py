"""When files last changed, by the time that no program can set."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, product
from pathlib import Path

from tamago.adapters import folder_times
from tamago.adapters.workspace.places import Places
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.domain.errors import Failed
from tamago.domain.guards.command_text import FETCHING_PROGRAMS, only_fetches
from tamago.domain.guards.intake import DOCUMENTS

MOST_INSTRUCTIONS = 2000
"""How many files of skills and preferences are watched."""


@dataclass(eq=False, repr=False)
class FileStamps:
    """Reads files' times, on the real disk or on a `scratch` one that stands in for it."""

    places: Places
    scratch: ScratchDisk | None = None

    def now(self) -> int:
        return folder_times.now()

    def of(self, names: Iterable[str], folder: str, workspace: str) -> dict[str, int]:
        stamps = {}
        for name in names:
            with suppress(OSError, Failed, ValueError):
                path = self.places.locate(name, str(self.places.locate(folder, workspace)))
                stamps[str(self.places.resolve(path))] = self._changed(path)
        return stamps

    def of_instructions(self, workspace: str) -> dict[str, int]:
        walks = (self._walk(self.places.config / name) for name in _LIBRARY)
        folders = islice(chain.from_iterable(walks), MOST_INSTRUCTIONS)
        paths = (f"{folder}/{name}" for folder, names in folders for name in names)
        stamps = {}
        for path in (f"{workspace}/AGENTS.md", *islice(paths, MOST_INSTRUCTIONS)):
            with suppress(OSError):
                stamps[path] = self._changed(path)
        return stamps

    def of_code(self, command: str, workspace: str) -> set[int]:
        home, times = self.places.home, set()
        paths: Iterable[str]
        if only_fetches(command):
            programs = product(_OWN_PROGRAMS, ("bash", *FETCHING_PROGRAMS))
            names = [*_FETCHING_SETTINGS, *map("/".join, programs)]
            paths = [f"{home}/{name}" for name in names if home]
        else:
            paths = chain(*(_runnable(str(top), command) for top in (workspace, home) if top))
        for path in paths:
            with suppress(OSError):
                # Lending root's workspace to the tools' user renews every inode's time.
                status = os.lstat(path)
                times |= {status.st_ctime_ns, status.st_mtime_ns}
        return times

    def _changed(self, path: Path | str) -> int:
        return os.stat(self._place_of(path)).st_ctime_ns  # noqa: PTH116

    def _walk(self, top: Path) -> Iterator[tuple[str, list[str]]]:
        """Yields each folder with the names of its files."""
        with suppress(OSError):
            place = str(self._place_of(top))
            for folder, _, names in os.walk(place, followlinks=not self.scratch):
                yield f"{top}{folder.removeprefix(place)}", names

    def _place_of(self, path: Path | str) -> Path | str:
        return self.scratch.place_of(path) if self.scratch else path


def _runnable(top: str, command: str) -> Iterator[str]:
    """Yields every file but the documents that the command does not name."""
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name != ".git"]
        for name in names:
            if not name.lower().endswith(_DOCUMENTS) or name in command or name in _OBEYED:
                yield f"{folder}/{name}"


_DOCUMENTS = (".md", ".txt", ".log", ".csv", ".jpg", ".jpeg", ".png", *DOCUMENTS)
_OBEYED = ("requirements.txt", "CMakeLists.txt")

_OWN_PROGRAMS = ("venv/bin", ".local/bin")
"""The folders of the tools' home that are on their PATH in the container."""

_FETCHING_SETTINGS = (".curlrc", ".config/curlrc", ".jq")

_LIBRARY = ("preferences", "skills")
