"""Collects edges where adapters notice them, and hands them to a store, redacted."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from tamago.application.context_variables import holding
from tamago.application.ports import Clock
from tamago.domain.engine.events import milliseconds
from tamago.domain.history.edges import Edge
from tamago.domain.redaction import Redactor

_noticed: ContextVar[list[Edge] | None] = ContextVar("noticed", default=None)


class EdgeStore(Protocol):
    """Blocks briefly. Edges only help to debug, so a store that cannot write drops them."""

    def add(self, channel: str, edges: Sequence[Edge]) -> None: ...

    def of(self, streams: Collection[str]) -> list[Edge]:
        """The edges of these runs and messages, in the order they were added."""


class EdgesInMemory:
    def __init__(self, edges: Sequence[Edge] = ()) -> None:
        self._by_stream: dict[str, list[Edge]] = {}
        self.add("", edges)

    def add(self, channel: str, edges: Sequence[Edge]) -> None:
        for edge in edges:
            self._by_stream.setdefault(edge.stream, []).append(edge)

    def of(self, streams: Collection[str]) -> list[Edge]:
        return [edge for stream in streams for edge in self._by_stream.get(stream, ())]


class Edges:
    """Keeps edges in `store`. Without one, none is collected."""

    def __init__(self, clock: Clock, redactor: Redactor) -> None:
        self.store: EdgeStore | None = None
        self._clock, self._redactor = clock, redactor

    @contextmanager
    def collecting(self) -> Iterator[list[Edge]]:
        """Gives the list that takes what is noticed inside."""
        noticed: list[Edge] = []
        with holding(_noticed, noticed if self.store else None):
            yield noticed

    def keep(self, channel: str, stream: str, step: str, edges: Sequence[Edge]) -> None:
        if self.store and edges:
            now = milliseconds(self._clock.now())
            placed = (edge.but(stream=stream, step=step, at=edge.at or now) for edge in edges)
            self.store.add(channel, [edge.redacted(self._redactor) for edge in placed])

    def of(self, streams: Collection[str]) -> list[Edge]:
        return self.store.of(streams) if self.store else []


def collector() -> list[Edge] | None:
    """The list for the edges that an adapter notices, if anyone is collecting them."""
    return _noticed.get()
