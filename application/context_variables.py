"""Sets a context variable for the length of a block."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def holding(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Gives the variable a value for the code inside, and for every task that it starts."""
    token = variable.set(value)
    try:
        yield
    finally:
        # A coroutine that the garbage collector closes is in another context.
        with suppress(ValueError):
            variable.reset(token)
