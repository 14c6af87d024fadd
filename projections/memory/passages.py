"""Reads the texts that get embeddings, in the order of the log."""

from sqlalchemy import bindparam, func, select

from tamago.application.memory.embeddings import OPENING, Opening
from tamago.projections.memory.fold import MEMORY
from tamago.projections.memory.reading import Tables
from tamago.projections.memory.tables import records

_c = records.c
_OPENINGS = [
    func.substr(func.trim(side, " \t\r\n"), 1, size)
    for side, size in zip((_c.input, _c.output), OPENING, strict=True)
]
_NEXT = (
    select(_c.position, _c.id, _c.in_channel, func.length(_c.input), func.length(_c.output))
    .add_columns(*_OPENINGS)
    # An undone record gets its vectors too, since `,redo` may bring it back.
    .where(_c.position > bindparam("after"), ~_c.hidden | _c.undone)
    .where((_OPENINGS[0] != "") | (_OPENINGS[1] != ""))
    .order_by(_c.position)
    .limit(bindparam("most"))
)


class StoredRecords:
    def __init__(self, database: Tables) -> None:
        self._database = database

    def passages(self, after: int, most: int) -> list[Opening]:
        with self._database.reading(MEMORY) as connection:
            rows = connection.execute(_NEXT, {"after": after, "most": most}).all()
        return [
            Opening(position, side, id_, channel, sides[side], sides[2 + side])
            for position, id_, channel, *sides in rows
            for side in (0, 1)
            if sides[2 + side]
        ]

    def ids(self, first: int = 0) -> set[tuple[int, str]]:
        with self._database.reading(MEMORY) as connection:
            rows = connection.execute(select(_c.position, _c.id).where(_c.position >= first))
            return {(position, id_) for position, id_ in rows}
