"""When files last changed, by the time that no program can set."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from tamago.adapters.workspace.places import Places, real
from tamago.domain.errors import Failed

MOST_INSTRUCTIONS = 2000
"""How many files of skills and preferences are watched."""


@dataclass(frozen=True)
class FileStamps:
    places: Places

    def now(self) -> int:
        return time.time_ns()

    def of(self, names: Iterable[str], folder: str, workspace: str) -> dict[str, int]:
        stamps = {}
        for name in names:
            with suppress(OSError, Failed, ValueError):
                path = self.places.locate(name, str(self.places.locate(folder, workspace)))
                stamps[str(real(path))] = path.stat().st_ctime_ns
        return stamps

    def of_instructions(self, workspace: str) -> dict[str, int]:
        walks = (os.walk(self.places.config / name, followlinks=True) for name in _LIBRARY)
        folders = islice(chain.from_iterable(walks), MOST_INSTRUCTIONS)
        paths = (f"{folder}/{name}" for folder, _, names in folders for name in names)
        stamps = {}
        for path in (f"{workspace}/AGENTS.md", *islice(paths, MOST_INSTRUCTIONS)):
            with suppress(OSError):
                stamps[path] = os.stat(path).st_ctime_ns  # noqa: PTH116
        return stamps


_LIBRARY = ("preferences", "skills")
