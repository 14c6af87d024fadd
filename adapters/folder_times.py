"""Tells where an unchanged time proves that a file or a folder is unchanged."""

import os
import time
from contextlib import suppress
from functools import cache

TICK, COARSE_TICK = 50_000_000, 2_000_000_000
"""Nanoseconds within which a file may change again and keep its time. FAT counts in seconds."""

_EXACT = {"ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs", "apfs"}


def now() -> int:
    """Gives the time by which files are stamped, in nanoseconds, even where a test froze time."""
    return time.clock_gettime_ns(time.CLOCK_REALTIME)


def seconds_now() -> float:
    return now() / 1e9


def settled(touched: int, began: int) -> bool:
    """Tells whether a path that changes after `began` is sure to get another time than it has."""
    return touched < began - (TICK if touched % 1_000_000_000 else COARSE_TICK)


@cache
def exact_devices() -> set[int]:
    """The disks on which every change sets an inode's time. FAT and shared folders may not."""
    import psutil

    devices = set()
    for mount in psutil.disk_partitions(all=True):
        with suppress(OSError):
            if mount.fstype in _EXACT:
                devices.add(os.stat(mount.mountpoint).st_dev)  # noqa: PTH116
    return devices
