"""Keeps the snapshot store within its limits, and erases from it what is forgotten."""

import json
import marshal
from collections.abc import Collection
from sqlite3 import Connection

from tamago.adapters.rewind.store import NOW, Limits, packed, state_of
from tamago.adapters.store.file import used_bytes
from tamago.adapters.store.side_file import AMONG

FORGOTTEN = "its content was forgotten"


_BEGUN_BEFORE_ITS_END = "SELECT 1 FROM actions AS a WHERE a.root = versions.root AND first < until"

# A version stays while an action saw it. The cases are apart so that each can use the index, and
# the versions that are older than every action need no search at all.
_SWEEP = (
    f"""DELETE FROM versions
    WHERE id NOT IN (SELECT before FROM changes UNION SELECT after FROM changes)
    AND NOT (until = {NOW} AND root IN (SELECT root FROM actions))
    AND NOT EXISTS ({_BEGUN_BEFORE_ITS_END} AND last IS NULL)
    AND (
        until <= (SELECT min(first) FROM actions WHERE root IS NOT NULL)
        OR NOT EXISTS ({_BEGUN_BEFORE_ITS_END} AND last >= since)
    )""",
    """DELETE FROM contents
    WHERE digest NOT IN (SELECT digest FROM versions WHERE digest IS NOT NULL)""",
)


def prune(db: Connection, limits: Limits, today: float, spared: str = "") -> bool:
    """Drops the runs that are too old, then the oldest until a quarter of the store is free.

    It says whether it dropped any. `today` is in days, and the run `spared` stays.
    """
    query = "SELECT run, max(day) FROM actions WHERE run != ? GROUP BY run ORDER BY max(first)"
    runs = dict(db.execute(query, (spared,)))
    dropped = [run for run, day in runs.items() if day < today - limits.days]
    rest = [run for run, day in runs.items() if day >= today - limits.days]
    if dropped:
        _drop(db, dropped)
    while rest and crowded(db, limits):
        count = len(rest) // 4 or 1
        dropped, rest = rest[:count], rest[count:]
        _drop(db, dropped)
    return bool(dropped)


def crowded(db: Connection, limits: Limits) -> bool:
    return used_bytes(db) > limits.size * 3 // 4


def forget(db: Connection, runs: Collection[str], received: Collection[str]) -> None:
    """Erases these runs, what they wrote, and every later version of the files that they wrote.

    An edit keeps most of a file, so the later versions have the text too. `received` are the
    digests of pictures that came with the runs' messages.
    """
    later = f"""SELECT v.digest FROM changes AS c JOIN versions AS v ON v.path = c.path
        WHERE c.run {AMONG} AND c.after AND v.id >= c.after"""
    query = f"SELECT id, state FROM versions WHERE digest IN ({later}) OR digest {AMONG}"
    lists = json.dumps(list(runs)), json.dumps(list(received))
    for row, column in db.execute(query, lists).fetchall():
        if state := state_of(column):
            # The stamp fits no file, so that one which is still there is copied anew.
            columns = marshal.dumps(()), *packed(state._replace(lost=FORGOTTEN))
            update = "UPDATE versions SET stamp = ?, state = ?, digest = ?, size = ? WHERE id = ?"
            db.execute(update, (*columns, row))
    _drop(db, runs)


def _drop(db: Connection, runs: Collection[str]) -> None:
    for table in ("actions", "changes"):
        db.execute(f"DELETE FROM {table} WHERE run {AMONG}", (json.dumps(list(runs)),))
    for statement in _SWEEP:
        db.execute(statement)
