"""Confinement on Linux: a command gets namespaces of its own, and only the mounts that it needs."""

import fcntl
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

from tamago.adapters.confinement import git_view
from tamago.adapters.confinement.layout import SYSTEM, Layout
from tamago.adapters.confinement.survey import unguarded
from tamago.adapters.confinement.wrapping import Wrapper, scratch_variables
from tamago.adapters.workspace.places import real
from tamago.domain.errors import Failed
from tamago.domain.workspace_copies import original_of

_APART = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL")

# It waits in the new network for the last command to let go of the file `users`, and then ends.
_HOLD_NETWORK = 'flock --exclusive "$1" rm "$2" </dev/null >/dev/null 2>&1 & echo $! > "$2"'


class Bubblewrap:
    name: Literal["bubblewrap"] = "bubblewrap"

    def remedy(self) -> str:
        return (
            "Install the packages bubblewrap and util-linux, and allow unprivileged user "
            "namespaces. On Ubuntu 24.04 and later, /usr/bin/bwrap needs an AppArmor profile that "
            "allows `userns`. In a container, use Tamago's own image."
        )

    def wrapper(self, layout: Layout, cwd: str, *, network: bool) -> Wrapper:
        _require_plain_mount_points(layout)
        mounts = [str(word) for mount in _mounts(layout) for word in mount]
        argv = [_program("bwrap"), *_APART, *mounts, "--chdir", cwd, "--"]
        environment = scratch_variables(Path("/tmp"), layout.home / ".cache")
        watched = unguarded(layout.workspace, files_too=False)
        covers = len(_places(layout)) > 1
        if network:
            return Wrapper(argv, environment, [], watched, covers_original=covers)
        enter = [_program("nsenter"), "--user", "--net", "--preserve-credentials", "--target"]
        holder, users = _join_network(layout.scratch)
        return Wrapper(
            [*enter, holder, *argv], environment, [users], watched, covers_original=covers
        )


def over_original(copy: Path, cwd: str) -> Wrapper:
    """Leaves a command the whole host, but with a workspace's copy mounted over the original."""
    original = Path(original_of(str(copy)))
    if not original.is_dir() or copy.is_relative_to(real(original)):
        return Wrapper()
    mounts = ["--dev-bind", "/", "/", "--bind", str(copy), str(real(original))]
    return Wrapper([_program("bwrap"), *mounts, "--chdir", cwd, "--"], covers_original=True)


def _places(layout: Layout) -> list[Path]:
    """Where a command finds the workspace. A copy is at its original's path too, if that fits."""
    original = Path(original_of(str(layout.workspace)))
    needed = (layout.workspace, layout.home, layout.skills, Path("/tmp"), *map(Path, SYSTEM))
    unmakable = not original.is_dir() and any(map(original.is_relative_to, layout.readable))
    if unmakable or any(path.is_relative_to(original) for path in needed):
        return [layout.workspace]
    return [layout.workspace, original]


def _mounts(layout: Layout) -> Iterator[tuple[str | Path, ...]]:
    yield "--proc", "/proc", "--dev", "/dev", "--bind", layout.scratch / "tmp", "/tmp"
    yield "--tmpfs", layout.home, "--bind", layout.scratch / "cache", layout.home / ".cache"
    # Other programs cope better with a device, which they skip, than with an unreadable file.
    covers = git_view.stand_ins(layout) if layout.for_git else {}
    yield from _git_mounts(layout, stand_ins=bool(covers))
    for folder in layout.readable:
        yield "--ro-bind", folder, folder
    if not (resolver := real(Path("/etc/resolv.conf"))).is_relative_to("/etc"):
        yield "--ro-bind-try", resolver, resolver
    places = _places(layout)

    def at(path: Path) -> list[Path]:
        if not path.is_relative_to(layout.workspace):
            return [path]
        return [place / path.relative_to(layout.workspace) for place in places]

    yield from (("--bind", layout.workspace, place) for place in places)
    # A mount point cannot be renamed, which keeps a command from putting another in its place.
    above_hidden = {folder for path in layout.hidden for folder in path.parents}
    for folder in sorted({*layout.files.repositories, *layout.files.above_own_code, *above_hidden}):
        if layout.workspace in folder.parents:
            yield from (("--bind", folder, point) for point in at(folder))
    for path in layout.files.read_only:
        yield from (("--ro-bind", path, point) for point in at(path))
    hidden = {*layout.files.hidden, *layout.hidden}
    outermost = sorted(path for path in hidden if hidden.isdisjoint(path.parents))
    for path in outermost:
        cover = ("--tmpfs",) if path.is_dir() else ("--ro-bind", covers.get(path, "/dev/null"))
        yield from ((*cover, point) for point in at(path))
    if not layout.workspace.is_relative_to(layout.skills):
        yield "--ro-bind-try", layout.skills, layout.skills
    # Otherwise a write to these would seem to work, and be gone by the next command.
    for folder in (*filter(Path.is_dir, outermost), layout.home, Path("/")):
        yield from (("--remount-ro", point) for point in at(folder))


def _require_plain_mount_points(layout: Layout) -> None:
    """Raises Failed if an earlier command left a link where /tmp gets a mount point."""
    for path in (layout.home, *_places(layout), layout.skills, *layout.readable):
        if path.is_relative_to("/tmp"):
            point = layout.scratch / "tmp" / path.relative_to("/tmp")
            if real(point) != point:
                raise Failed(f"Nothing ran: a link leads away from {point}. Remove it.")


def _join_network(scratch: Path) -> tuple[str, int]:
    """Gives a process in the workspace's offline network, and the lock that keeps it there.

    All offline commands share that network, so that one can reach the server of another.
    """
    users_path, holder_path = scratch / "users", scratch / "holder"
    users = os.open(users_path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        with (scratch / "joining").open("w") as joining:
            fcntl.flock(joining, fcntl.LOCK_EX)
            fcntl.flock(users, fcntl.LOCK_SH)
            with suppress(OSError):
                holder = holder_path.read_text().strip()
                if bytes(users_path) in Path("/proc", holder, "cmdline").read_bytes():
                    return holder, users
            apart = [_program("bwrap"), "--unshare-user", "--unshare-net", "--dev-bind", "/", "/"]
            made = subprocess.run(
                [*apart, "sh", "-c", _HOLD_NETWORK, "sh", users_path, holder_path],
                env={"PATH": str(Path(_program("flock")).parent) + os.pathsep + os.defpath},
                cwd="/",
                capture_output=True,
                text=True,
                start_new_session=True,
            )
            if made.returncode:
                raise Failed(f"Nothing ran: {made.stderr.strip()}")
            return holder_path.read_text().strip(), users
    except BaseException:
        os.close(users)
        raise


@cache
def _program(name: str) -> str:
    """Finds a program among the system's own, since PATH may lead into the workspace."""
    for folder in ("/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"):
        if os.access(path := f"{folder}/{name}", os.X_OK):
            return path
    raise Failed(f"{name} is not installed.")


def _git_mounts(layout: Layout, *, stand_ins: bool) -> Iterator[tuple[str | Path, ...]]:
    git, ignore_at = None, layout.home / ".gitignore"
    with suppress(Failed):
        git = _program("git")
    config = git_view.config(layout, git, ignore_at, stand_ins=stand_ins)
    yield "--ro-bind", config, layout.home / ".gitconfig"
    yield "--ro-bind", git_view.ignored(layout, git), ignore_at
