"""The stat walk: finds what differs from the last one, within limits of size and time."""

import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from heapq import heappop, heappush
from itertools import islice
from operator import attrgetter

from tamago.adapters.folder_times import exact_devices, now, settled
from tamago.adapters.locks import identity
from tamago.adapters.rewind.placing import KINDS, READING, folder_of
from tamago.domain.history.changes import lies_in

Stamp = tuple[int, int, int, int, int]
"""A path's mode, size, time of change to its content and to its inode, and the inode's number."""

Listing = dict[str, dict[str, Stamp]]
"""Stamps by folder and name."""

Identity = tuple[int, int]
Statuses = dict[str, os.stat_result]

_STAMP = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
_IDENTITY = attrgetter("st_dev", "st_ino")

GENERATED = frozenset({"node_modules", "venv", "target", "build", "dist", "__pycache__", "Library"})
"""These and the hidden folders come last, so that a limit falls on them first."""

WAITING = 4
"""How many times its CPU time a task may take by the clock, on a slow disk or a busy machine."""


class Allowance:
    """Seconds of this thread's CPU time, from now."""

    def __init__(self, seconds: float) -> None:
        self._cpu, self._clock = time.thread_time() + seconds, now() + seconds * WAITING * 1e9

    @property
    def spent(self) -> bool:
        return now() >= self._clock or time.thread_time() >= self._cpu


@contextmanager
def opened(path: str) -> Iterator[int]:
    """Opens a path for reading. It follows no link, as Tamago may have rights that tools lack."""
    with folder_of(path) as (folder, name):
        descriptor = os.open(name, READING, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


class Walk:
    """Looks at up to `most` paths, and leaves out the files and folders that are `closed`.

    `listed` are the folders' stamps from the last walk. One that still has its stamp has the same
    names in it, and is not listed again. A `thorough` walk believes that only of an exact disk.
    """

    def __init__(
        self,
        known: Listing,
        listed: Mapping[str, Stamp],
        closed: Collection[Identity],
        most: int,
        *,
        thorough: bool,
    ) -> None:
        self.changed: dict[str, Stamp | None] = {}
        """By path, the most important first. None stands for a path that is gone."""
        self.uncovered: set[str] = set()
        """The folders that were not looked into."""
        self.listed: dict[str, Stamp] = {}
        self.began = now()
        self._known, self._listed, self._closed, self._most = known, listed, closed, most
        self._thorough = thorough
        self._closed_inodes = {inode for _, inode in closed}

    def over(self, root: str, seconds: float, only: Collection[str] | None = None) -> None:
        """Walks from `root`. With `only`, any other subfolder is taken to be as it was."""
        if only is not None:
            self.listed = {path: stamp for path, stamp in self._listed.items() if path not in only}
        allowance, seen, top = Allowance(seconds), set(), identity(root)
        queue = [(False, 0, root, None if top in self._closed else top)]
        while queue:
            minor, depth, folder, expected = heappop(queue)
            try:
                found = None if allowance.spent else self._statuses(folder, expected)
            except OSError:
                found = None
            if found is None:
                self.uncovered.add(folder)
                continue
            seen.add(folder)
            for name, which in self._compare(folder, *found).items():
                last = minor or name in GENERATED or name.startswith(".")
                if only is None or f"{folder}/{name}" in only:
                    heappush(queue, (last, depth + 1, f"{folder}/{name}", which))
        for folder in self._known.keys() - seen - self.uncovered:
            if (only is None or folder in only) and not lies_in(folder, self.uncovered):
                self.changed |= _differences(folder, self._known[folder], {})

    def _statuses(self, folder: str, expected: Identity | None) -> tuple[Statuses, bool] | None:
        """Gives a folder's statuses, and whether they are only of the paths that may differ."""
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            # A command may have put a link in the folder's path since its parent was listed.
            if _IDENTITY(own := os.fstat(descriptor)) != expected:
                return None
            known = self._known.get(folder, {})
            names: Collection[str] = known
            same, exact = self._listed.get(folder) == _STAMP(own), own.st_dev in exact_devices()
            if not same or (self._thorough and not exact):
                with os.scandir(descriptor) as listing:
                    names = [entry.name for entry in islice(listing, self._most + 1)]
            if len(names) > self._most:
                return None
            self._most -= len(names)
            partial = False
            if same and exact:
                with suppress(FileNotFoundError):
                    names, partial = _touched(known, descriptor), True
            statuses = _lstat_each(names, descriptor)
            if settled(own.st_ctime_ns, self.began):
                self.listed[folder] = _STAMP(own)
            return statuses, partial
        finally:
            os.close(descriptor)

    def _compare(self, folder: str, statuses: Statuses, partial: bool) -> dict[str, Identity]:
        """Notes what differs in a folder, and gives its subfolders."""
        stamps: dict[str, Stamp] = dict(zip(statuses, map(_STAMP, statuses.values()), strict=True))
        folders, inodes = {}, self._closed_inodes
        old = self._known.get(folder, {})
        if partial:
            old = {name: old[name] for name in statuses}
        for name in [n for n, s in stamps.items() if not stat.S_ISREG(s[0]) or s[4] in inodes]:
            mode, which = statuses[name].st_mode, _IDENTITY(statuses[name])
            if which in self._closed or stat.S_IFMT(mode) not in KINDS:
                del stamps[name]
            elif stat.S_ISDIR(mode):
                stamps[name], folders[name] = (mode, 0, 0, 0, 0), which
        if stamps != old:
            self.changed |= _differences(folder, old, stamps)
        return folders


def _touched(known: Mapping[str, Stamp], folder: int) -> list[str]:
    """Gives the names whose inodes have changed, and the subfolders, whose stamps have no time."""
    lstat = os.lstat
    return [name for name, was in known.items() if lstat(name, dir_fd=folder).st_ctime_ns != was[3]]


def _lstat_each(names: Collection[str], folder: int) -> Statuses:
    statuses = {}
    for name in names:
        try:
            statuses[name] = os.lstat(name, dir_fd=folder)
        except FileNotFoundError:
            continue  # It has gone since the folder was listed.
    return statuses


def _differences(
    folder: str, old: Mapping[str, Stamp], new: Mapping[str, Stamp]
) -> dict[str, Stamp | None]:
    names = (name for name in {**old, **new} if old.get(name) != new.get(name))
    return {f"{folder}/{name}": new.get(name) for name in names}
