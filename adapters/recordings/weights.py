"""Weighs a recording as it would be in memory, since a small file can stand for a vast one.

Each event counts with its content in place. The items that a run's requests share are built once,
and so count once. A chat weighs about 40 times its size.
"""

from typing import Any

from tamago.adapters.store.content_store import REFERENCE

NODE_WEIGHT, POINTER_WEIGHT = 200, 8
HEAVIEST_EVENT = 256 << 20
FREE_WEIGHT = 1 << 30
WEIGHT_PER_BYTE = 2000


class TooHeavy(Exception):
    """A line expands beyond what a real run holds."""


class Weights:
    """Takes a recording's lines in order. Raises TooHeavy, or ValueError for a bad reference."""

    def __init__(self) -> None:
        self._allowance = FREE_WEIGHT
        self._contents: dict[str, int] = {}
        """By digest: the weight, which for a link includes that of the links before it."""
        self._links: dict[str, tuple[str, int]] = {}
        """Each link's predecessor, and the length of the list that it ends."""
        self._built: set[tuple[tuple[str, ...], str]] = set()
        """The links that the current run has paid for, with their places in its events."""

    def allow_for(self, line: bytes) -> None:
        self._allowance += WEIGHT_PER_BYTE * len(line)

    def add_content(self, digest: str, content: dict[Any, Any], *, is_link: bool) -> None:
        before = content.get("after", "")
        if before and before not in self._links:
            raise ValueError("it follows no item of an earlier line")
        self._contents[digest] = self._contents.get(before, 0) + self._weigh(content)
        if is_link:
            earlier = self._links[before][1] if before else 0
            self._links[digest] = before, earlier + self._count(content["item"])

    def begin_run(self) -> None:
        self._built.clear()

    def add_event(self, topic: str, fields: Any, *, shares_items: bool) -> None:
        if (weight := self._weigh(fields)) > HEAVIEST_EVENT:
            raise TooHeavy
        self._charge(self._cost(fields, (topic,)) if shares_items else weight)

    def add_edge(self, pieces: int) -> None:
        self._charge(POINTER_WEIGHT * pieces)

    def _charge(self, weight: int) -> None:
        self._allowance -= weight
        if self._allowance < 0:
            raise TooHeavy

    def _count(self, item: Any) -> int:
        """Counts the items that a link adds: one, or all those of the chain that it holds."""
        held = item.get(REFERENCE, "") if isinstance(item, dict) else ""
        return self._links[held][1] if held in self._links else 1

    def _weigh(self, data: Any) -> int:
        if isinstance(data, dict):
            if REFERENCE not in data:
                return NODE_WEIGHT + sum(map(self._weigh, data.values()))
            if data[REFERENCE] not in self._contents:
                raise ValueError("it refers to content that no earlier line holds")
            return min(self._contents[data[REFERENCE]], HEAVIEST_EVENT)
        if isinstance(data, list):
            return NODE_WEIGHT + sum(map(self._weigh, data))
        return NODE_WEIGHT + (len(data) if isinstance(data, str) else 0)

    def _cost(self, data: Any, place: tuple[str, ...]) -> int:
        """Weighs an event's fields, less the items that earlier events have built."""
        if isinstance(data, dict) and REFERENCE not in data:
            return NODE_WEIGHT + sum(self._cost(v, (*place, name)) for name, v in data.items())
        if not isinstance(data, dict) or (last := data[REFERENCE]) not in self._links:
            return self._weigh(data)
        link = last
        while link and (place, link) not in self._built:
            self._built.add((place, link))
            link = self._links[link][0]
        new = self._contents[last] - self._contents.get(link, 0)
        return new + POINTER_WEIGHT * self._links[last][1]
