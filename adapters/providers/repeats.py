"""Spares work on the part of a conversation that repeats the request before it."""

from collections.abc import Callable, Collection, Hashable
from threading import Lock
from typing import Generic, TypeVar

from cachetools import LRUCache

from tamago.domain.messages import Message, Request
from tamago.domain.values import shared_length

T = TypeVar("T")

MOST_REMEMBERED = 8


class Earlier(Generic[T]):
    """What was worked out for the conversations that were sent last.

    An entry is taken out while it is worked on, so that no two threads share one.
    """

    def __init__(self) -> None:
        self._kept: LRUCache[Hashable, T] = LRUCache(MOST_REMEMBERED)
        self._lock = Lock()

    def take(self, key: Hashable) -> T | None:
        with self._lock:
            return self._kept.pop(key, None)

    def keep(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._kept[key] = value


class Wording(Generic[T]):
    """Words each message of a conversation once. Callers must not change what it gives for one.

    `word` takes a message, the name of the model, and what that model demands.
    """

    def __init__(self, word: Callable[[Message, str, Collection[str]], T]) -> None:
        self._word = word
        self._earlier = Earlier[tuple[tuple[Message, ...], list[T]]]()

    def of(self, request: Request, wants: Collection[str]) -> list[T]:
        conversation, model = request.conversation, request.model.name
        key = conversation[:1], model, frozenset(wants)
        last, worded = self._earlier.take(key) or ((), [])
        known = shared_length(conversation, last)
        worded[known:] = [self._word(message, model, wants) for message in conversation[known:]]
        self._earlier.keep(key, (conversation, worded))
        return worded.copy()
