"""Runs a program of Tamago's own choosing to its end. A model's commands go through `commands/`."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import PIPE, CompletedProcess


async def run_program(
    argv: Sequence[str],
    given: bytes,
    *,
    seconds: float,
    env: Mapping[str, str],
    cwd: str = "/",
    stderr: int = PIPE,
) -> CompletedProcess[bytes]:
    """Runs a program. A timeout, which raises, or a cancellation ends all that it started."""
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=PIPE, stdout=PIPE, stderr=stderr, cwd=cwd, env=env, start_new_session=True
    )
    try:
        output, complaint = await asyncio.wait_for(process.communicate(given), seconds)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        status = await process.wait()
    return CompletedProcess(argv, status, output, complaint)
