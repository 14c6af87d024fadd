"""Keeps one costly value for a little while, so that a document's next page comes quickly."""

import asyncio
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

KEPT_SECONDS = 120


class Recent(Generic[T]):
    def __init__(self) -> None:
        self._kept: dict[Hashable, T] = {}
        self._expiry: asyncio.TimerHandle | None = None

    def get(self, key: Hashable) -> T | None:
        return self._kept.get(key)

    def keep(self, key: Hashable, value: T) -> None:
        """Replaces what was kept, and lets go of it later, so that an idle process stays small."""
        if self._expiry:
            self._expiry.cancel()
        self._kept = {key: value}
        self._expiry = asyncio.get_running_loop().call_later(KEPT_SECONDS, self._kept.clear)
