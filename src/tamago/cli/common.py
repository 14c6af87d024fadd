"""What all commands share: opening Tamago, and turning errors into exit statuses."""

import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, TypeVar

import typer

from tamago.adapters.fronts.terminal.text import printable
from tamago.application.loading import loading

if TYPE_CHECKING:
    from tamago.app import App

T = TypeVar("T")


def tell(text: str) -> None:
    """Prints what is no result, so it goes to standard error."""
    typer.echo(printable(text), err=True)


@contextmanager
def reported() -> Iterator[None]:
    """Exits with 2 for wrong usage or settings, and with 1 for a failed job."""
    from tamago.domain.errors import TamagoError, UsageError

    try:
        yield
    except BrokenPipeError:
        raise
    except (TamagoError, OSError) as error:
        tell(f"Error: {error}")
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None


def has_subcommand(context: typer.Context) -> bool:
    """Tells whether a group was given a subcommand, and refuses options put before that."""
    if context.invoked_subcommand and any(context.params.values()):
        context.fail(f"Put the options after `{context.invoked_subcommand}`.")
    return bool(context.invoked_subcommand)


def given_text(text: str, *, may_be_empty: bool = False) -> str:
    """Gives a message or a task, from standard input if it is `-`."""
    from tamago.application.engine.runner import MAX_INPUT

    if text == "-":
        from tamago.adapters.encodings import decoded

        # No character takes over four bytes, so this many are too long in any encoding.
        too_many = 4 * (MAX_INPUT + 2)
        data = typer.get_binary_stream("stdin").read(too_many)
        text = decoded(data) if len(data) < too_many else data.decode("latin-1")
        text = text.replace("\r\n", "\n")
    if len(text) <= MAX_INPUT and not (text.strip() or may_be_empty):
        raise typer.BadParameter("The message is empty.")
    return text


def with_app(job: Callable[["App"], Awaitable[T]]) -> T:
    with loading():
        import asyncio

        from tamago.bootstrap import open_app

    async def opened() -> T:
        # Cancelling saves what the run has recorded, and leaves it to be resumed.
        if (task := asyncio.current_task()) and current_thread() is main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is not signal.SIG_IGN:
                    task.get_loop().add_signal_handler(number, task.cancel)
        async with open_app() as tamago:
            return await job(tamago)

    with reported():
        try:
            return asyncio.run(opened())
        except asyncio.CancelledError:
            typer.echo("Interrupted. `tamago resume` finishes what was running.", err=True)
            raise typer.Exit(1) from None
