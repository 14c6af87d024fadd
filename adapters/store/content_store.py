"""Content, stored once per channel and referred to by digest.

In stored JSON, `{"#": digest}` stands for a long text, for bytes, for a shared value, or for a
tuple of values. A tuple is a chain of links, each holding one item and the digest of the link
before it, so a conversation that grows by one message costs one link.
"""

import hashlib
from base64 import urlsafe_b64encode
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic_core import from_json, to_json

from tamago.domain.values import Value

REFERENCE = "#"
TEXT, BYTES, VALUE, LINK = b"t", b"b", b"v", b"l"

LONGEST_INLINE = 80
CACHE_BYTES = 1 << 20
MOST_SHARED = 256
ENTRY_BYTES = 400
"""About what Python spends on a cache entry besides its content."""


class Erased(Exception):
    """The content was forgotten."""


def digest_of(channel: str, body: bytes) -> str:
    hashed = hashlib.blake2b(channel.encode() + b"\0" + body, digest_size=15)
    return urlsafe_b64encode(hashed.digest()).decode()


@cache
def _defaults(kind: type[Value]) -> dict[str, object]:
    # A union's tag has a default too, but reading needs it.
    fields = kind.model_fields.items()
    return {name: field.default for name, field in fields if not _is_tag(field.annotation)}


def _is_tag(annotation: object) -> bool:
    return get_origin(annotation) is Literal and len(get_args(annotation)) == 1


class ContentWriter:
    """Turns values into stored JSON, and gathers in `new` the content that this refers to."""

    def __init__(self) -> None:
        self.new: dict[str, bytes] = {}
        self._known: dict[tuple[str, object, object], str] = {}
        self._chains: dict[tuple[str, Value], tuple[tuple[Value, ...], str]] = {}
        self._size = 0
        self._shared: dict[tuple[str, Value], str] = {}
        """These take the longest to encode, so they outlast the other caches."""

    def fields(self, channel: str, value: Value) -> dict[str, object]:
        defaults = _defaults(type(value))
        return {
            name: self._encode(channel, item)
            for name, item in vars(value).items()
            if name not in defaults or item != defaults[name]
        }

    def saved(self) -> None:
        """`new` has been stored."""
        self.new = {}
        if self._size > CACHE_BYTES:
            self._known, self._chains, self._size = {}, {}, 0

    def reset(self) -> None:
        """Nothing can be assumed to be stored."""
        self.new, self._known, self._chains, self._shared, self._size = {}, {}, {}, {}, 0

    def _encode(self, channel: str, item: object) -> object:
        if isinstance(item, str):
            if len(item) <= LONGEST_INLINE:
                return item
            return {REFERENCE: self._put(channel, TEXT, item, lambda: TEXT + item.encode())}
        if isinstance(item, bytes):
            return {REFERENCE: self._put(channel, BYTES, item, lambda: BYTES + item)}
        if isinstance(item, tuple):
            if item and isinstance(item[0], Value):
                return {REFERENCE: self._chain(channel, item)}
            return [self._encode(channel, each) for each in item]
        if not isinstance(item, Value):
            return item
        if not item.shared:
            return self.fields(channel, item)
        digest = self._shared.pop((channel, item), None) or self._put(
            channel, VALUE, item, lambda: VALUE + to_json(self.fields(channel, item))
        )
        self._shared[channel, item] = digest
        if len(self._shared) > MOST_SHARED:
            del self._shared[next(iter(self._shared))]
        return {REFERENCE: digest}

    def _chain(self, channel: str, items: tuple[Value, ...]) -> str:
        # Most tuples repeat or extend the last that began alike, which spares a look-up an item.
        before, last = self._chains.get((channel, items[0]), ((), ""))
        if items[: len(before)] != before:
            before, last = (), ""
        for item in items[len(before) :]:
            last = self._link(channel, last, item)
        self._chains[channel, items[0]] = items, last
        return last

    def _link(self, channel: str, before: str, item: Value) -> str:
        return self._put(
            channel, before, item, lambda: LINK + to_json([before, self._encode(channel, item)])
        )

    def _put(self, channel: str, context: object, item: object, body: Callable[[], bytes]) -> str:
        digest = self._known.get((channel, context, item))
        if digest is None:
            data = body()
            digest = self._known[channel, context, item] = digest_of(channel, data)
            self.new[digest] = data
            self._size += len(data) + ENTRY_BYTES
        return digest


class ContentReader:
    """Puts content back in the place of its references. `load` raises Erased."""

    def __init__(self, load: Callable[[str], bytes]) -> None:
        self._load = load
        self._known: dict[str, Any] = {}
        self._size = 0

    def resolve(self, data: Any) -> Any:
        if self._size > CACHE_BYTES:
            self.reset()
        return self._resolve(data)

    def reset(self) -> None:
        self._known, self._size = {}, 0

    def _resolve(self, data: Any) -> Any:
        if type(data) is dict:
            if REFERENCE in data:
                return self._content(data[REFERENCE])
            return {name: self._resolve(item) for name, item in data.items()}
        return [self._resolve(item) for item in data] if type(data) is list else data

    def _content(self, digest: str) -> Any:
        links: list[tuple[str, Any]] = []
        while digest and digest not in self._known:
            data = self._load(digest)
            kind, body = data[:1], data[1:]
            self._size += len(data) + ENTRY_BYTES
            if kind == LINK:
                before, item = from_json(body)
                links.append((digest, item))
                digest = before
            elif kind == VALUE:
                self._known[digest] = self._resolve(from_json(body))
            else:
                self._known[digest] = body.decode() if kind == TEXT else body
        content = self._known[digest] if digest else ()
        if links:
            content += tuple(self._resolve(item) for _, item in reversed(links))
            self._known[links[0][0]] = content
            self._size += 8 * len(content)
        return content
