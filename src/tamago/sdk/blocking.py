"""Runs the asynchronous SDK on a thread of its own, for callers that block."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from tamago.domain.errors import UsageError

T = TypeVar("T")
Inner = TypeVar("Inner")
P = ParamSpec("P")

_WOULD_HANG = "An async tool or provider cannot call its own Agent. Use AsyncAgent instead."


class _Loop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        """Reads the clock itself. A caller's freezegun stops `time.monotonic`, and every timer."""
        return time.clock_gettime(time.CLOCK_MONOTONIC)


class Portal:
    """An event loop on its own thread. It can be called from any other, even a notebook's loop."""

    def __init__(self) -> None:
        self._loop = _Loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="tamago", daemon=True)
        self._thread.start()

    @property
    def closed(self) -> bool:
        return self._loop.is_closed()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        if self.closed or threading.current_thread() is self._thread:
            work.close()
            raise UsageError("This agent is closed." if self.closed else _WOULD_HANG)
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            # After Ctrl-C the program may exit, so the run must have stopped by then.
            if not future.done():
                future.cancel()
                asyncio.run_coroutine_threadsafe(_wound_down(work), self._loop).result()

    def each(self, pieces: AsyncGenerator[str, None]) -> Generator[str, None, None]:
        """Gives the blocking twin of an asynchronous generator."""

        async def following() -> str | None:
            return await anext(pieces, None)

        async def leave() -> None:
            await pieces.aclose()

        try:
            while (piece := self.wait(following())) is not None:
                yield piece
        finally:
            if not self.closed:
                self.wait(leave())

    def close(self) -> None:
        self.wait(self._loop.shutdown_asyncgens())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


async def _wound_down(work: Coroutine[Any, Any, object]) -> None:
    if tasks := [task for task in asyncio.all_tasks() if task.get_coro() is work]:
        await asyncio.wait(tasks)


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
