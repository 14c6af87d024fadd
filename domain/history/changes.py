"""What became of a path while a run acted, and whose doing that was."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

ANY_MODE = -1
"""The mode of a file that is known only from the log, which has none."""

Doubt = Literal["", "shared", "foreign", "background", "late", "uncovered"]
"""Why a change may not be the run's own. Only a `shared` one is taken back all the same."""


class PathState(NamedTuple):
    """What stands at a path. `content` is a file's digest or a link's target.

    `lost` says why a file's bytes are not in the store. Such a file may have no digest.
    """

    kind: Literal["file", "folder", "link", "pipe"]
    mode: int
    size: int = 0
    modified: int = 0
    """In nanoseconds."""
    inode: int = 0
    content: str = ""
    lost: str = ""

    @property
    def identity(self) -> tuple[int, int, int]:
        """What a file keeps when it is renamed."""
        return self.size, self.modified, self.inode


class Change(NamedTuple):
    """A path's step from one state to another. The path is absolute, and None means absent."""

    path: str
    before: PathState | None
    after: PathState | None
    doubt: Doubt = ""

    def reversed(self) -> "Change":
        return self._replace(before=self.after, after=self.before)


class Span(NamedTuple):
    """The walks between which an action ran. `last` is None while it is still running.

    `paths` are all that it wrote, for an action that knows them.
    """

    first: int
    last: int | None
    paths: Collection[str] | None = None

    def covers(self, walk: int) -> bool:
        return self.first < walk and (self.last is None or walk <= self.last)


def same_content(one: PathState | None, other: PathState | None) -> bool:
    if one is None or other is None or one.kind != other.kind:
        return one is other
    if one.kind == "file" and not (one.content and other.content):
        return (one.size, one.modified) == (other.size, other.modified)
    return one.content == other.content


def same(one: PathState | None, other: PathState | None) -> bool:
    """Compares kind, content and mode. A new time alone is no change."""
    return same_content(one, other) and not (one and other and one.mode != other.mode)


def folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def lies_in(path: str, folders: Collection[str]) -> bool:
    return bool(folders) and any(folder in folders for folder in folders_above(path))


def with_folders(paths: Iterable[str]) -> set[str]:
    return {each for path in paths for each in (path, *folders_above(path))}


def doubt_about(path: str, walk: int, own: Span, others: Sequence[Span]) -> Doubt | None:
    """Says how sure it is that an action made a change, or gives None if it did not.

    A walk shows what changed, and never who changed it. When commands of two runs overlap, a
    change counts for the one that began and ended within the other, and else for neither.
    """
    if own.paths is not None:
        return "" if path in own.paths else None
    running = [other for other in others if other.covers(walk)]
    if any(other.paths and path in other.paths for other in running):
        return None
    commands = [other for other in running if other.paths is None]
    if not commands:
        return ""
    within = all(other.first < own.first and other.last is None for other in commands)
    return "shared" if within else "foreign"
