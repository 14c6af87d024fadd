"""What all commands share: opening Tamago, and turning errors into exit statuses."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import typer

from tamago.adapters.terminal.text import printable

if TYPE_CHECKING:
    from tamago.app import App

T = TypeVar("T")


@contextmanager
def reported() -> Iterator[None]:
    """Exits with 2 for wrong usage or settings, and with 1 for a failed job."""
    from tamago.domain.errors import TamagoError, UsageError

    try:
        yield
    except TamagoError as error:
        typer.echo(printable(f"Error: {error}"), err=True)
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None


def with_app(job: Callable[["App"], Awaitable[T]]) -> T:
    import asyncio

    from tamago.bootstrap import open_app

    async def opened() -> T:
        async with open_app() as tamago:
            return await job(tamago)

    with reported():
        return asyncio.run(opened())
