"""Works out from the stored versions which changes an action made."""

import marshal
import os
from collections import defaultdict
from collections.abc import Callable, Collection
from sqlite3 import Connection
from typing import NamedTuple

from tamago.adapters.rewind.store import NOW, state_of
from tamago.domain.history.changes import Change, Span, doubt_about, lies_in, same

LONGEST_ACTION = 2 * 3600 * 10**9
"""Nanoseconds after which an action that never ended is taken to have died with its process."""

JUST_BEFORE = 2 * 10**9
"""Nanoseconds before an action in which a change is more likely a job's than the user's."""


class Action(NamedTuple):
    """An action that has just ended. Its times are in nanoseconds."""

    run: str
    root: bytes
    span: Span
    began: int
    ended: int
    uncovered: Collection[str]


def attribute(
    db: Connection, action: Action, *, collected: bool, held_open: Callable[[], set[str]] | None
) -> list[Change]:
    """Stores an action's changes as its run's, and gives them.

    A `collected` action may have ended long before the walk that followed it. `held_open` is
    given if commands went on in the background, and tells which files they hold open to write.
    """
    others, found = _overlapping(db, action), _changes_since(db, action.root, action.span.first)
    departed = {change.before.identity for change in found.values() if change.before}
    made, busy = [], set[str]()
    if held_open and found and action.span.paths is None:
        busy = held_open() | _just_written(db, action)
    for (walk, before, after), change in sorted(found.items()):
        doubt = doubt_about(change.path, walk, action.span, others)
        if doubt is None or lies_in(change.path, action.uncovered):
            continue
        new = change.after
        folder = change.path.rpartition("/")[0]
        if change.path in busy or (not change.before and f"{folder}/" in busy):
            doubt = "background"
        elif new and new.kind in ("file", "link") and new.identity not in departed:
            if collected and new.modified > action.ended:
                doubt = "late"
            elif action.uncovered and new.modified < action.began - 2 * 10**9:
                doubt = "uncovered"
        row = action.run, os.fsencode(change.path), walk, before, after, doubt
        db.execute("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, ?)", row)
        made.append(change._replace(doubt=doubt))
    return sorted(made, key=lambda change: change.path)


def _just_written(db: Connection, action: Action) -> set[str]:
    """Gives the files that changed just before the action, and after the last one had ended.

    A subfolder that gained such a file is given too, with a slash at its end.
    """
    query = (
        "SELECT path, state,"
        " NOT EXISTS (SELECT * FROM versions WHERE path = new.path AND until = ?2)"
        " FROM versions AS new WHERE root = ?1 AND since = ?2"
    )
    paths = set()
    for path, column, added in db.execute(query, (action.root, action.span.first)):
        state, folder = state_of(column), path.rpartition(b"/")[0]
        if state and state.kind == "file" and state.modified > action.began - JUST_BEFORE:
            paths.add(os.fsdecode(path))
            if added and folder != action.root:
                paths.add(f"{os.fsdecode(folder)}/")
    return paths


def _overlapping(db: Connection, action: Action) -> list[Span]:
    rows = db.execute(
        "SELECT first, last, paths FROM actions WHERE root = ?1 AND run != ?2 AND last > ?3"
        " UNION ALL SELECT first, last, paths FROM actions"
        " WHERE root = ?1 AND run != ?2 AND last IS NULL AND began > ?4",
        (action.root, action.run, action.span.first, action.began - LONGEST_ACTION),
    )
    return [Span(first, last, paths and marshal.loads(paths)) for first, last, paths in rows]


def _changes_since(db: Connection, root: bytes, first: int) -> dict[tuple[int, int, int], Change]:
    """Gives each change by its walk and the rows of its two versions, where 0 is no row."""
    sides: dict[tuple[int, bytes], list[tuple[int, bytes | None]]]
    sides = defaultdict(lambda: [(0, None), (0, None)])
    for side, column in enumerate(("until", "since")):
        query = f"SELECT {column}, path, id, state FROM versions WHERE root = ? AND {column} > ?"
        for walk, path, row, state in db.execute(f"{query} AND {column} < ?", (root, first, NOW)):
            sides[walk, path][side] = row, state
    changes = {
        (walk, old_row, new_row): Change(os.fsdecode(path), state_of(old), state_of(new))
        for (walk, path), ((old_row, old), (new_row, new)) in sides.items()
    }
    return {key: each for key, each in changes.items() if not same(each.before, each.after)}
