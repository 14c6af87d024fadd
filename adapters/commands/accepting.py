"""Lets a file tool change a protected file while confined commands are running.

Their supervisors would take that change for their command's, end the command and undo the change.
"""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tamago.adapters.commands.folders import CommandFolder, states_to_guard
from tamago.adapters.confinement.watched_files import State, state_of
from tamago.domain.confinement import is_protected


@asynccontextmanager
async def accepted(root: Path, path: Path, data: bytes) -> AsyncIterator[None]:
    """Stands around an allowed write of `data`. `root` holds the commands' folders."""
    named = any(is_protected(path.parts[n:], in_project=True) for n in range(len(path.parts)))
    folders = [CommandFolder(each) for each in root.glob("*")] if named else []
    top = next((p for p in (path, *path.parents) if any(f.guards(str(p)) for f in folders)), None)
    if top is None:
        yield
        return
    lock = os.open(root, os.O_RDONLY)
    try:
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)
        before = states_to_guard([top], folders)[str(top)]
        yield
        after = state_of(str(top))
        # A command may have used the pause for a change of its own.
        if _differs_only_by(before, after, path.relative_to(top).parts, data):
            for folder in folders:
                with suppress(OSError):
                    folder.accept(str(top), after)
    finally:
        os.close(lock)


def _differs_only_by(before: State, after: State, within: tuple[str, ...], data: bytes) -> bool:
    if not within:
        return after is not None and after[:2] == ("file", data)
    old, new = _entries(before), _entries(after)
    inner = old.pop(within[0], None), new.pop(within[0], None)
    return old == new and _differs_only_by(*inner, within[1:], data)


def _entries(state: State) -> dict[str, State]:
    return dict(state[1]) if state and isinstance(state[1], tuple) else {}
