"""Lays the memory DAG out in lanes, newest first, as a history of commits is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """A record's dot is in `lane`. The rest are the lanes of the lines that its row holds.

    Lines come down from `children`, go on down to `parents`, or are only `passing`.
    """

    lane: int
    children: list[int]
    parents: list[int]
    passing: list[int]


def lanes(records: Sequence[tuple[str, Sequence[str]]]) -> list[Row]:
    """Gives a row for each id with its parents. A line to an absent parent runs off the end."""
    awaited: dict[int, str] = {}
    rows = []
    for record, parents in records:
        children = sorted(lane for lane, parent in awaited.items() if parent == record)
        awaited = {lane: parent for lane, parent in awaited.items() if parent != record}
        row = Row(children[0] if children else _free(awaited), children, [], list(awaited))
        for parent in parents:
            row.parents.append(_free(awaited) if row.parents else row.lane)
            awaited[row.parents[-1]] = parent
        rows.append(row)
    return rows


def _free(awaited: dict[int, str]) -> int:
    return min(set(range(len(awaited) + 1)) - set(awaited))
