"""Builds events from their stored fields, with content in the place of its references."""

from collections.abc import Callable, Container, Sequence
from functools import reduce
from typing import Any, NamedTuple

from pydantic_core import from_json

from tamago.adapters.store.content_store import (
    CACHE_BYTES,
    ENTRY_BYTES,
    LINK,
    REFERENCE,
    TEXT,
    VALUE,
)
from tamago.adapters.store.mapper import Topics
from tamago.domain.engine.events import Event

_Place = tuple[str, ...]
"""A topic, and then the names that lead to one field of its events."""


class _Link(NamedTuple):
    before: str
    items: tuple[Any, ...]


class _Tail(NamedTuple):
    """The links that a tuple adds to a `start` that was built for an earlier event."""

    place: _Place
    start: tuple[object, ...]
    links: list[str]


class _Whole(NamedTuple):
    """A value that is stored as one content, and has not been built for its place yet."""

    place: _Place
    digest: str


class ContentReader:
    """Builds events. Each request repeats the last, so only a tuple's new items are validated.

    The others are the very objects of the earlier event, which also makes comparing them quick.
    So is a value that events repeat whole, such as the setup of every turn.
    `load` takes a channel and a digest, and raises ValueError for content that is not sound.
    It gives stored bytes, or a text as it is.
    """

    def __init__(self, topics: Topics, load: Callable[[str, str], bytes | str]) -> None:
        self._topics = topics
        self._load = load
        self._channel = ""
        self.reset()

    def event(self, channel: str, topic: str, fields: Any) -> Event:
        self._channel = channel
        if topic not in self._topics.classes:
            # An upcaster works on whole, plain fields.
            return self._topics.event(topic, self._resolve(fields))
        new: list[_Tail | _Whole] = []
        event = self._topics.event(topic, self._resolve_new(fields, (topic,), new))
        for part in new:
            if isinstance(part, _Tail):
                event = self._join(event, part.place[1:], part)
            else:
                self._values[part] = reduce(getattr, part.place[1:], event)
        return event

    def trim(self) -> None:
        """Bounds what is kept for the next read. During one, its events hold all this anyway."""
        if self._size > CACHE_BYTES or self._unsound:
            self.reset()

    def reset(self) -> None:
        self._size = 0
        self._loaded: dict[str, Any] = {}
        self._built: dict[_Place, dict[str, tuple[tuple[object, ...], int]]] = {}
        """By link: a built tuple, and how many of its first items the link stands for."""
        self._values: dict[_Whole, object] = {}
        self._unsound: set[str] = set()

    def _resolve_new(self, data: Any, place: _Place, new: list[_Tail | _Whole]) -> Any:
        """Resolves fields, but gives of each tuple only the items that are not built yet."""
        if type(data) is not dict:
            return self._resolve(data)
        if REFERENCE not in data:
            return {k: self._resolve_new(item, (*place, k), new) for k, item in data.items()}
        if type(content := self._content(data[REFERENCE])) is dict:
            if (whole := _Whole(place, data[REFERENCE])) not in self._values:
                new.append(whole)
            return self._values.get(whole, content)
        if type(content) is not _Link:
            return content
        built = self._built.setdefault(place, {})
        before, links = self._chain(data[REFERENCE], built)
        items, length = built.get(before, ((), 0))
        new.append(_Tail(place, items[:length], links))
        return self._items(links)

    def _join(self, value: Any, path: Sequence[str], tail: _Tail) -> Any:
        """Puts a tuple's start back before its validated tail."""
        if path:
            field = getattr(value, path[0])
            joined = self._join(field, path[1:], tail)
            return value if joined is field else value.but(**{path[0]: joined})
        items = tail.start + value
        length = len(tail.start)
        for link in tail.links:
            length += len(self._loaded[link].items)
            self._built[tail.place][link] = items, length
        self._size += 8 * len(items)
        return items

    def _resolve(self, data: Any) -> Any:
        if type(data) is list:
            return [self._resolve(item) for item in data]
        if type(data) is not dict:
            return data
        if REFERENCE not in data:
            return {name: self._resolve(item) for name, item in data.items()}
        if type(content := self._content(data[REFERENCE])) is not _Link:
            return content
        return self._items(self._chain(data[REFERENCE], ())[1])

    def _items(self, links: Sequence[str]) -> tuple[Any, ...]:
        return tuple(item for link in links for item in self._loaded[link].items)

    def _chain(self, last: str, known: Container[str]) -> tuple[str, list[str]]:
        """Walks back to the start or to a known link. Gives that, and the links after it."""
        links, link = [], last
        try:
            while link and link not in known:
                links.append(link)
                link = self._content(link).before
        except ValueError:
            self._unsound.update(links)
            raise
        return link, links[::-1]

    def _content(self, digest: str) -> Any:
        if digest in self._unsound:
            raise ValueError(f"its content {digest} is damaged")
        if digest not in self._loaded:
            data = self._load(self._channel, digest)
            self._size += len(data) + ENTRY_BYTES
            self._loaded[digest] = data if isinstance(data, str) else self._decode(data)
        return self._loaded[digest]

    def _decode(self, data: bytes) -> Any:
        kind, body = data[:1], data[1:]
        if kind == LINK:
            before, item = from_json(body)
            held = self._resolve(item)
            return _Link(before, held if type(held) is tuple else (held,))
        if kind == VALUE:
            return self._resolve(from_json(body))
        return body.decode() if kind == TEXT else body
