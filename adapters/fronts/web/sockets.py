"""The Unix socket at which `serve` answers the web chat for a `ui` that runs apart from it."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tamago.domain.errors import UsageError


@contextmanager
def private_socket(path: Path) -> Iterator[socket.socket]:
    """Listens at a file that only this user can open. One that a crash has left is replaced."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            if path.is_socket():
                path.unlink()
            listener.bind(str(path))
            path.chmod(0o600)
        except OSError as error:
            reason = error.strerror or error
            raise UsageError(f"Cannot listen at TAMAGO_UI_SOCKET, {path}: {reason}.") from None
        listener.listen()
        yield listener


async def first_caller(listener: socket.socket) -> None:
    """Waits until somebody connects, and leaves them to be accepted."""
    loop, called = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener, called.set)
    try:
        await called.wait()
    finally:
        loop.remove_reader(listener)
