"""Finds and ends every process of one command, on Linux and on macOS."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import psutil

from tamago.adapters.commands.environment import COMMAND_ID

GRACE = 1.0
"""Seconds between SIGTERM and SIGKILL."""

PATIENCE = 5.0
"""Seconds after which a process that SIGKILL does not end, such as one of root's, is left."""


def end_processes(
    command_id: str,
    *,
    ancestor: int | None = None,
    session: int | None = None,
    pause: Callable[[float], None] = time.sleep,
) -> None:
    """Sends SIGTERM to all of them, and SIGKILL to those that are still there a second later.

    A process is the command's if it descends from `ancestor`, is in `session`, or has the command's
    id in its environment. The last two find orphans where no supervisor adopts them, as on macOS.
    """
    started = time.monotonic()
    known: set[psutil.Process] = set()
    while (waited := time.monotonic() - started) < PATIENCE:
        found = _members(command_id, ancestor, session, known)
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                if waited >= GRACE:
                    process.kill()
                elif not known:
                    process.terminate()
        known.update(found)
        until = time.monotonic() + 0.05
        while (left := until - time.monotonic()) > 0:
            pause(left)


def _members(
    command_id: str, ancestor: int | None, session: int | None, known: set[psutil.Process]
) -> list[psutil.Process]:
    """Gives parents first, since a shell that outlived its child would run its next command."""
    parents: dict[int, int] = {}
    children: dict[int, list[psutil.Process]] = {}
    pending: list[psutil.Process] = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid == os.getpid() or process.status() == psutil.STATUS_ZOMBIE:
                continue
            parent = parents[process.pid] = process.ppid()
            children.setdefault(parent, []).append(process)
            if (
                process in known
                or parent == ancestor
                or os.getsid(process.pid) == session
                or process.environ().get(COMMAND_ID) == command_id
            ):
                pending.append(process)
    members: set[psutil.Process] = set()
    while pending:
        members.add(process := pending.pop())
        pending += children.pop(process.pid, [])
    return sorted(members, key=lambda process: _depth(process.pid, parents))


def _depth(pid: int, parents: Mapping[int, int]) -> int:
    """Counts a process's ancestors. An id that was reused during the scan could make a circle."""
    line = {pid}
    while (pid := parents.get(pid, pid)) not in line:
        line.add(pid)
    return len(line)
