"""Keeps what was read from files until one of them changes."""

import os
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from tamago.adapters import folder_times
from tamago.application.engine.store import require_thread

T = TypeVar("T")

SETTLED = 2
"""Seconds. A file changed within so long may change again and keep its time, on a coarse clock."""

MOST_KEPT = 512
FEW_PATHS = 200
"""Looking at this many takes under a millisecond."""

_Stamp = tuple[int, int, int] | None


class Watched(Generic[T]):
    """A cache. `read` adds to a list every file and folder that its result depends on."""

    def __init__(self, settled: float = SETTLED) -> None:
        self._settled = settled
        self._kept: dict[Hashable, tuple[T, list[str], list[_Stamp]]] = {}

    def get(self, key: Hashable, read: Callable[[list[str]], T]) -> T:
        if kept := self._kept.get(key):
            if len(kept[1]) > FEW_PATHS:
                require_thread()
            self._kept.pop(key, None)
            if list(map(_stamp, kept[1])) == kept[2]:
                self._kept[key] = kept
                return kept[0]
        require_thread()
        quiet_since = folder_times.seconds_now() - self._settled
        paths: list[str] = []
        result = read(paths)
        stamps = list(map(_stamp, paths))
        if all(stamp and stamp[0] < quiet_since * 1e9 for stamp in stamps):
            self._kept[key] = result, paths, stamps
            if len(self._kept) > MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return result


def note_failure(paths: list[str], error: BaseException) -> None:
    """Keeps a result out of the cache after a passing fault, such as too many open files."""
    cause = error if isinstance(error, OSError) else error.__context__
    if isinstance(cause, OSError) and not isinstance(cause, NotADirectoryError):
        paths.append("")  # It has no stamp.


def _stamp(path: str) -> _Stamp:
    """Gives what tells a change. It has the ctime, which no program can set back."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino, status.st_size
