"""Content, stored once per channel and referred to by digest.

In stored JSON, `{"#": digest}` stands for a long text, for bytes, for a shared value, or for a
tuple of values. A tuple is a chain of links, each holding one item and the digest of the link
before it, so a conversation that grows by one message costs one link. A link may hold another
chain instead, which stands for its items. So a whole turn joins a history for one link too.
"""

import hashlib
from base64 import urlsafe_b64encode
from collections.abc import Callable
from functools import cache
from typing import Literal, get_args, get_origin

from pydantic_core import to_json

from tamago.domain.values import Value, shared_length

REFERENCE = "#"
TEXT, BYTES, VALUE, LINK = b"t", b"b", b"v", b"l"

LONGEST_INLINE = 80
CACHE_BYTES = 1 << 20
MOST_SHARED = 256
ENTRY_BYTES = 400
"""About what Python spends on a cache entry besides its content."""


_Chains = dict[tuple[str, Value], tuple[tuple[Value, ...], list[str]]]
"""By channel and first item: the latest tuple that began so, and the digests of its links.

An item inside a group has an empty digest, since no link ends there.
"""

SMALLEST_GROUP = 3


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


def _group_at(items: tuple[Value, ...], start: int) -> tuple[Value, ...]:
    """Gives the whole group that follows another at this place, if it is worth its own chain."""
    if not (start and items[start - 1].ends_group):
        return ()
    end = next((n + 1 for n in range(start, len(items)) if items[n].ends_group), start)
    return items[start:end] if end - start >= SMALLEST_GROUP else ()


class ContentWriter:
    """Turns values into stored JSON, and gathers in `new` the content that this refers to."""

    def __init__(self) -> None:
        self.new: dict[str, bytes] = {}
        self._known: dict[tuple[str, object, object], str] = {}
        self._chains: _Chains = {}
        self._older_chains: _Chains = {}
        """These outlast one clearing, so that a long run is never encoded anew from its start."""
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
        """Notes that `new` has been stored."""
        self.new = {}
        if self._size > CACHE_BYTES:
            self._known, self._older_chains, self._chains, self._size = {}, self._chains, {}, 0

    def reset(self) -> None:
        """Forgets what has been stored, so that all content is written again."""
        self.new, self._known, self._shared, self._size = {}, {}, {}, 0
        self._chains, self._older_chains = {}, {}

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
        key = channel, items[0]
        last, links = self._chains.get(key) or self._older_chains.get(key, ((), []))
        links = links[: shared_length(items, last)]
        while links and not links[-1]:
            links.pop()
        while (start := len(links)) < len(items):
            before = links[-1] if links else ""
            if group := _group_at(items, start):
                links += [""] * (len(group) - 1)
            links.append(self._link(channel, before, group or items[start]))
        self._chains[key] = items, links
        return links[-1]

    def _link(self, channel: str, before: str, item: Value | tuple[Value, ...]) -> str:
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
