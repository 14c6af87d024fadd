"""The stat walk: finds what differs from the last one, within limits of size and time."""

import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import islice

from tamago.adapters.rewind.placing import KINDS, folder_of
from tamago.domain.history.changes import lies_in

Stamp = tuple[int, int, int, int, int]
"""A path's mode, size, time of change to its content and to its inode, and the inode's number."""

Listing = dict[str, dict[str, Stamp]]
"""Stamps by folder and name."""

Identity = tuple[int, int]

GENERATED = frozenset({"node_modules", "venv", "target", "build", "dist", "__pycache__", "Library"})
"""These and the hidden folders come last, so that a limit falls on them first."""

WAITING = 5
"""How many times its CPU time a task may take by the clock, on a slow disk or a busy machine."""


class Allowance:
    """Seconds of this thread's CPU time, from now."""

    def __init__(self, seconds: float) -> None:
        self._cpu, self._clock = time.thread_time() + seconds, now() + seconds * WAITING * 1e9

    @property
    def spent(self) -> bool:
        return time.thread_time() >= self._cpu or now() >= self._clock


def now() -> int:
    """Gives the time by which files are stamped, in nanoseconds, even where a test froze time."""
    return time.clock_gettime_ns(time.CLOCK_REALTIME)


@dataclass
class Walked:
    changed: dict[str, Stamp | None] = field(default_factory=dict)
    """By path, the most important first. None stands for a path that is gone."""
    uncovered: set[str] = field(default_factory=set)
    """The folders that were not looked into."""


def walk(
    root: str, known: Listing, closed: Collection[Identity], most: int, seconds: float
) -> Walked:
    """Looks at up to `most` paths, and leaves out the files and folders that are `closed`."""
    walked, allowance, seen = Walked(), Allowance(seconds), set()
    queue = [(False, 0, root)]
    while queue:
        minor, depth, folder = heappop(queue)
        found = None if allowance.spent else _stamps(folder, most, closed)
        if found is None:
            walked.uncovered.add(folder)
            continue
        stamps, folders = found
        most -= len(stamps)
        seen.add(folder)
        if stamps != (old := known.get(folder, {})):
            walked.changed |= _differences(folder, old, stamps)
        for name in folders:
            last = minor or name in GENERATED or name.startswith(".")
            heappush(queue, (last, depth + 1, f"{folder}/{name}"))
    for folder in known.keys() - seen - walked.uncovered:
        if not lies_in(folder, walked.uncovered):
            walked.changed |= _differences(folder, known[folder], {})
    return walked


@contextmanager
def opened(path: str, flags: int = 0) -> Iterator[int]:
    """Opens a path for reading. It follows no link, as Tamago may have rights that tools lack."""
    with folder_of(path) as (folder, name):
        flags |= os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        descriptor = os.open(name or ".", flags, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _stamps(
    folder: str, most: int, closed: Collection[Identity]
) -> tuple[dict[str, Stamp], list[str]] | None:
    """Gives a folder's entries and its subfolders, or None if it cannot be listed in full."""
    stamps, folders, inodes = {}, [], {inode for _, inode in closed}
    with suppress(OSError), opened(folder, os.O_DIRECTORY) as descriptor:
        own = os.fstat(descriptor)
        with os.scandir(descriptor) as listing:
            entries = list(islice(listing, most + 1))
        if len(entries) > most or (own.st_dev, own.st_ino) in closed:
            return None
        for entry in entries:
            try:
                status = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            mode, inode = status.st_mode, status.st_ino
            if inode in inodes and (status.st_dev, inode) in closed:
                continue
            if (kind := stat.S_IFMT(mode)) == stat.S_IFDIR:
                folders.append(entry.name)
                stamps[entry.name] = mode, 0, 0, 0, 0
            elif kind in KINDS:
                times = status.st_mtime_ns, status.st_ctime_ns
                stamps[entry.name] = mode, status.st_size, times[0], times[1], inode
        return stamps, folders
    return None


def _differences(
    folder: str, old: Mapping[str, Stamp], new: Mapping[str, Stamp]
) -> dict[str, Stamp | None]:
    names = (name for name in {**old, **new} if old.get(name) != new.get(name))
    return {f"{folder}/{name}": new.get(name) for name in names}
