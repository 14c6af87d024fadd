"""Finds the git repositories that have been used since a turn changed them."""

from collections.abc import Sequence

from tamago.application.rewind.ports import Snapshots
from tamago.domain.history.changes import Change, PathState, same
from tamago.domain.history.git_index import staged
from tamago.domain.history.restoring import repository_of


def check_repositories(
    snapshots: Snapshots, run: str, changes: Sequence[Change]
) -> tuple[list[Change], list[str]]:
    """Gives the changes, brought up to date, and each `.git` folder that has been used.

    Editors and prompts rewrite an index all the time. That is no use if it stages the same.
    """

    def entries(index: PathState | None) -> list[bytes] | None:
        return staged(snapshots.content(index.content) or b"") if index else None

    used, refreshed = [], {}
    for folder in {repository_of(change.path) for change in changes} - {""}:
        before, after, today = snapshots.around(run, folder)
        for path in {*before, *after, *today}:
            state, earlier = today.get(path), (before.get(path), after.get(path))
            if any(same(state, each) for each in earlier):
                continue
            stages = entries(state) if path == f"{folder}/index" else None
            if stages is None or stages not in map(entries, earlier):
                used.append(folder)
                break
            refreshed[path] = state
    return [each._replace(after=refreshed.get(each.path, each.after)) for each in changes], used
