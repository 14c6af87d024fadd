"""The shell port: each command runs in a session of its own, which can be ended as a whole."""

import asyncio
import os
import shutil
import signal
from asyncio.subprocess import DEVNULL, Process
from contextlib import suppress
from pathlib import Path

from tamago.adapters.workspace.launcher import Launcher
from tamago.adapters.workspace.output import Capture
from tamago.application.ports import Exited
from tamago.domain.errors import Failed

GRACE = 1.0
"""Seconds between SIGTERM and SIGKILL."""

LINGER = 0.1
"""Seconds to wait for more output once the command has ended and a child still has the pipe."""


class Bash:
    def __init__(self, launcher: Launcher, timeout: float) -> None:
        self._launcher = launcher
        self._timeout = timeout
        self._pipes: set[asyncio.BaseTransport] = set()

    async def run(self, command: str, *, cwd: str) -> Exited:
        reading, writing = os.pipe()
        listener = _Listener(Capture(self._launcher.redactor), self._pipes)
        try:
            loop = asyncio.get_running_loop()
            await loop.connect_read_pipe(lambda: listener, os.fdopen(reading, "rb", 0))
            process = await self._start(command, cwd, writing)
        finally:
            os.close(writing)
        status = None
        try:
            with suppress(TimeoutError):
                status = await asyncio.wait_for(process.wait(), self._timeout)
        finally:
            if status is None:
                await _end(process)
        await asyncio.wait([listener.closed], timeout=LINGER)
        if status is not None and status < 0:
            status = 128 - status
        return Exited(listener.capture.text(), status)

    async def close(self) -> None:
        """Stops listening to background processes. They are the user's, and go on."""
        for pipe in list(self._pipes):
            pipe.close()

    async def _start(self, command: str, cwd: str, output: int) -> Process:
        try:
            return await asyncio.create_subprocess_exec(
                *self._launcher.argv("bash" if shutil.which("bash") else "sh", "-c", command),
                stdin=DEVNULL,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=self._launcher.environment(),
                start_new_session=True,
            )
        except OSError as error:
            raise Failed(f"Cannot run the command in {cwd}: {error.strerror}.") from None
        except ValueError:
            raise Failed("Cannot run a command that holds a NUL character.") from None


class _Listener(asyncio.Protocol):
    """Reads for as long as anyone writes, since a closed pipe would kill a background server."""

    def __init__(self, capture: Capture, pipes: set[asyncio.BaseTransport]) -> None:
        self.capture = capture
        self.closed = asyncio.get_running_loop().create_future()
        self._pipes = pipes

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._pipe = transport
        self._pipes.add(transport)

    def data_received(self, data: bytes) -> None:
        self.capture.add(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._pipes.discard(self._pipe)
        self.closed.set_result(None)


async def _end(process: Process) -> None:
    _signal(process.pid, signal.SIGTERM)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE):
                await process.wait()
                while _signal(process.pid, 0):
                    await asyncio.sleep(0.02)
    finally:
        _signal(process.pid, signal.SIGKILL)
    await process.wait()


def _signal(session: int, number: int) -> bool:
    """Whether anyone got it. Programs such as `timeout` start groups of their own."""
    groups, reached = {session}, False
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(entry.name)) == session:
                groups.add(os.getpgid(int(entry.name)))
    for group in groups:
        with suppress(OSError):
            os.killpg(group, number)
            reached = True
    return reached
