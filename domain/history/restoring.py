"""Turns a run's changes into the steps that take them back, or that make them again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tamago.domain.history.changes import Change, PathState, lies_in, same, same_content

CHANGED_SINCE = "something else has changed it since"

DOUBTS = {
    "foreign": "another chat's command or a task's was running too, and may have changed it",
    "background": "a command in the background was writing there",
    "late": "it changed after the command had ended",
    "uncovered": "it may have been moved from a folder that is not covered",
}

PACKAGE_FOLDERS = frozenset({"node_modules", ".venv", "venv", "site-packages"})
INSTALLED = "no copy is kept of a large folder of installed packages"


class Step(NamedTuple):
    """Makes a path as `wanted`, provided that it is as `expected`.

    With a `source`, it moves that file here, and `expected` is the state of the source.
    """

    path: str
    expected: PathState | None
    wanted: PathState | None
    source: str = ""


def net_changes(history: Iterable[Change]) -> tuple[list[Change], dict[str, str]]:
    """Folds a run's changes, oldest first, into one a path.

    It also gives the reason for each path whose changes are not all the run's own.
    """
    by_path: dict[str, list[Change]] = defaultdict(list)
    for change in history:
        by_path[change.path].append(change)
    changes, left = [], {}
    for path, steps in sorted(by_path.items()):
        if same(steps[0].before, steps[-1].after):
            continue
        if doubt := next((DOUBTS[each.doubt] for each in steps if each.doubt in DOUBTS), ""):
            left[path] = doubt
        elif not all(same(one.after, following.before) for one, following in pairwise(steps)):
            left[path] = "something else changed it in the middle of the turn"
        else:
            changes.append(Change(path, steps[0].before, steps[-1].after))
    return changes, left


def repository_of(path: str) -> str:
    """Gives the `.git` folder that a path is or lies in, or an empty text."""
    head, found, _ = f"{path}/".partition("/.git/")
    return f"{head}/.git" if found else ""


def spare_repositories(
    changes: Sequence[Change], left: Mapping[str, str], used: Collection[str]
) -> tuple[list[Change], dict[str, str]]:
    """Leaves whole each `.git` folder that was `used` since, or cannot be restored in full.

    A later commit may rest on the objects of an earlier one, so half an undo would break it.
    """
    lost = (change.path for change in changes if _obstacle(change))
    spared = dict.fromkeys(map(repository_of, [*left, *lost]), "not all of it can be restored")
    spared |= dict.fromkeys(used, "the repository has been used since")
    spared.pop("", None)
    rest = {path: why for path, why in left.items() if repository_of(path) not in spared}
    return [each for each in changes if repository_of(each.path) not in spared], rest | spared


def packages_of(path: str, workspace: str) -> str:
    """Gives the outermost folder of installed packages that a path is or lies in, if any."""
    names = path.removeprefix(f"{workspace}/").split("/") if lies_in(path, [workspace]) else []
    for depth, name in enumerate(names, 1):
        if name in PACKAGE_FOLDERS:
            return "/".join([workspace, *names[:depth]])
    return ""


def spare_packages(
    changes: Sequence[Change], left: Mapping[str, str], workspace: str
) -> tuple[list[Change], dict[str, str]]:
    """Leaves whole each folder of packages that lacks a copy, as half an upgrade would not run."""
    lost = (each.path for each in changes if INSTALLED in _obstacle(each))
    spared = {packages_of(path, workspace): INSTALLED for path in lost}
    spared.pop("", None)
    rest = {path: why for path, why in left.items() if packages_of(path, workspace) not in spared}
    return [e for e in changes if packages_of(e.path, workspace) not in spared], rest | spared


def renames(changes: Iterable[Change]) -> dict[str, Change]:
    """Finds the files that only moved. By each one's old path, it gives the change at its new."""
    changes = list(changes)
    arrivals = {
        each.after.identity: each
        for each in changes
        if each.after and each.after.kind == "file" and (not each.before or each.after.lost)
    }
    found = {}
    for path, before, after, _ in changes:
        arrival = arrivals.get(before.identity) if before and before.inode and not after else None
        if before and arrival and same_content(before, arrival.after):
            found[path] = arrivals.pop(before.identity)
    return found


def steps_back(changes: Sequence[Change]) -> tuple[list[Step], dict[str, str]]:
    """Gives the steps that take changes back, in order, and the reason for each path that stays.

    No step destroys bytes that the store lacks, so the steps can be taken back in their turn.
    """
    moved = renames(changes)
    vacated = {arrival.path for arrival in moved.values()}
    steps, left = [], {}
    for change in changes:
        path, wanted, expected, _ = change
        if arrival := moved.get(path):
            steps.append(Step(path, arrival.after, wanted, arrival.path))
            if wanted and wanted.lost:
                continue
        if path in vacated:
            if wanted is None:
                continue
            expected = None
        if reason := _obstacle(Change(path, wanted, expected)):
            left[path] = reason
        elif expected and wanted and expected.kind != wanted.kind:
            steps += [Step(path, expected, None), Step(path, None, wanted)]
        else:
            steps.append(Step(path, expected, wanted))
    return sorted(steps, key=_order), left


def _obstacle(change: Change) -> str:
    _, wanted, expected, _ = change
    if same_content(wanted, expected):
        return ""
    if wanted and wanted.lost:
        return f"there is no copy to put back, as {wanted.lost}"
    if expected and expected.lost:
        return f"its content would be lost for good, as {expected.lost}"
    return ""


def _order(step: Step) -> tuple[int, int]:
    """Makes way first. A folder is made before its files, and removed or closed after them."""
    depth = step.path.count("/")
    if step.source:
        return 2, depth
    if step.wanted is None:
        return (3, -depth) if step.expected and step.expected.kind == "folder" else (0, depth)
    if step.wanted.kind == "folder":
        return (5, -depth) if step.expected else (1, depth)
    return 4, depth
