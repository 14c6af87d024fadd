"""Reads the edges in a recording."""

from typing import Any

from pydantic import TypeAdapter

from tamago.adapters.store.edge_store import edge_type
from tamago.domain.history.edges import Edge, Splice

POINTER_WEIGHT = 8
LATEST_TIME = 250_000_000_000_000
"""Milliseconds: near the end of the calendar."""


class EdgeReader:
    def __init__(self) -> None:
        self.edges: list[Edge] = []
        self._latest: dict[str, tuple[str, ...]] = {}
        self._splice = TypeAdapter(Splice)

    def take(self, fields: Any, body: Any) -> int:
        """Reads one line's edge, and gives the memory that it takes beyond the line's own."""
        edge = edge_type().validate_python(fields)
        if not 0 <= edge.at <= LATEST_TIME:
            raise ValueError("its time is not in the calendar")
        pieces = self._splice.validate_python(body).onto(self._latest.get(edge.series, ()))
        self._latest[edge.series] = pieces if edge.series else ()
        self.edges.append(edge.but(body=pieces))
        return POINTER_WEIGHT * len(pieces)
