"""Runs the asynchronous SDK on a thread of its own, for callers that block."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from tamago.domain.errors import UsageError

T = TypeVar("T")
Inner = TypeVar("Inner")
P = ParamSpec("P")


class Portal:
    """Works from any thread, and inside a running event loop such as a notebook's."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="tamago", daemon=True)
        self._thread.start()

    @property
    def closed(self) -> bool:
        return self._loop.is_closed()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        if self.closed:
            work.close()
            raise UsageError("This agent is closed.")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        self.wait(self._loop.shutdown_asyncgens())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Blocking(Generic[Inner]):
    def __init__(self, inner: Inner, portal: Portal) -> None:
        self._inner = inner
        self._portal = portal


def blocking(
    method: Callable[Concatenate[Inner, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Blocking[Inner], P], T]:
    """The blocking twin of an asynchronous method, with its signature."""

    @wraps(method)
    def twin(self: Blocking[Inner], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._portal.wait(method(self._inner, *args, **kwargs))

    return twin
