"""The part of the boundary that mounts cannot keep, for as long as any tool process lives.

A mount cannot cover a file that does not exist, so names that compose would obey are watched and
put back. And tools never run as root, so a workspace of root's is lent to their user meanwhile.
"""

import fcntl
import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mounts import WORKSPACE

STATE = Path("/run/tamago")
PLAN, SNAPSHOT, LENT = STATE / "plan", STATE / "snapshot", STATE / "lent"
UNDONE = STATE / "undone"
"""A line for each file put back, from which a tool learns why it was ended."""

BORROWER = 61234
"""The tools' user in a workspace of root's: an id that no account on the host is likely to have."""

Contents = list[str] | None
"""A file's kind and what it holds, or None if there is no file."""


class Plan(NamedTuple):
    uid: int
    gid: int
    covers: list[str]
    watched: list[str]

    def save(self) -> None:
        _save(PLAN, self)

    @classmethod
    def load(cls) -> "Plan":
        return cls(*json.loads(PLAN.read_text()))


@contextmanager
def locked() -> Iterator[None]:
    with (STATE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def admit(plan: Plan) -> None:
    """Readies the workspace for a tool process. Hold the lock until that process exists."""
    if not SNAPSHOT.exists():
        _save(SNAPSHOT, {name: _contents(WORKSPACE / name) for name in plan.watched})
    if plan.uid == BORROWER and not LENT.exists():
        chown(WORKSPACE, "0", str(BORROWER))
        LENT.touch()


def settle(plan: Plan, *, evict: bool = False) -> list[str]:
    """Puts back watched files, and names them. Once no tool is left, the host may change them."""
    with locked():
        if not SNAPSHOT.exists():
            return []
        # Looked at first: a tool could change a file and end between the two looks.
        idle = _tool_processes(plan.uid) == []
        snapshot = json.loads(SNAPSHOT.read_text())
        changed = [name for name, was in snapshot.items() if _contents(WORKSPACE / name) != was]
        if changed or evict:
            with UNDONE.open("a") as undone:
                undone.writelines(f"{name}\n" for name in changed)
            idle = _end_tool_processes(plan.uid)
            for name, was in snapshot.items():
                _put_back(WORKSPACE / name, was, plan)
        if idle:
            LENT.unlink(missing_ok=True)
            give_back(plan)
            SNAPSHOT.unlink()
        return changed


def has_tools(plan: Plan) -> bool:
    return _tool_processes(plan.uid) != []


def give_back(plan: Plan) -> None:
    if plan.uid == BORROWER:
        chown(WORKSPACE, str(BORROWER), "0")
        chown(WORKSPACE, f":{BORROWER}", ":0")


def chown(folder: Path, old: str, new: str) -> None:
    """Follows no link, and passes over what is mounted read-only."""
    subprocess.run(["/bin/chown", "-RPhf", f"--from={old}", new, folder], check=False)


def _tool_processes(uid: int) -> list[int] | None:
    """None if a process began during the look, as one that keeps forking could slip past it."""
    newest, found = _newest_process(), []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if b"\nUid:\t%d\t" % uid in status.read_bytes():
                found.append(int(status.parent.name))
    return found if found or newest == _newest_process() else None


def _newest_process() -> str:
    return Path("/proc/loadavg").read_text().split()[-1]


def _end_tool_processes(uid: int) -> bool:
    for _ in range(500):
        processes = _tool_processes(uid)
        if processes == []:
            return True
        for process in processes or ():
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
    return False


def _contents(path: Path) -> Contents:
    try:
        if path.is_symlink():
            return ["link", str(path.readlink())]
        careful = os.O_NOFOLLOW | os.O_NONBLOCK
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | careful)) as file:
            return ["file", (file.read(1 << 20) or b"").hex()]
    except FileNotFoundError:
        return None
    except OSError:
        return ["other", ""]


def _put_back(path: Path, was: Contents, plan: Plan) -> None:
    if _contents(path) == was:
        return
    # Kept, as it may be the user's own work. Nobody can have prepared for a random name.
    with suppress(FileNotFoundError):
        path.rename(f"{path}.blocked-{os.urandom(4).hex()}")
    match was:
        case ["link", target]:
            path.symlink_to(target)
        case ["file", data]:
            with path.open("xb") as file:
                file.write(bytes.fromhex(data))
        case _:
            return
    os.lchown(path, plan.uid, plan.gid)


def _save(path: Path, value: object) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(json.dumps(value))
    draft.replace(path)
