"""Keeps git working in a sandbox that hides the home folder and the workspace's secret files."""

import os
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from tamago.adapters.confinement.layout import Layout

_CARRIED_OVER = r"^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|excludesfile))$"
"""Only these of the user's settings are passed on, since others may hold tokens."""


def uses_git(command: str) -> bool:
    return bool(re.search(r"\bgit\b", command))


def config(layout: Layout, git: str | None, ignore_at: Path, *, stand_ins: bool) -> Path:
    """Writes a global config, which takes its list of ignored files from `ignore_at`."""
    settings = _users_settings(git, layout.home) | {"core.excludesfile": str(ignore_at)}
    if stand_ins:
        settings |= {"core.checkstat": "minimal", "core.trustctime": "false"}
    lines = []
    for key, value in settings.items():
        quoted = value.replace("\\", "\\\\").replace('"', '\\"')
        lines.append('[{}]\n{} = "{}"\n'.format(*key.split("."), quoted))
    return _written(layout.scratch / f"gitconfig{'-tracked' * stand_ins}", "".join(lines))


def ignored(layout: Layout, git: str | None) -> Path:
    """Writes the user's own ignore list and the hidden files, on which `git add .` would fail."""
    own = _users_settings(git, layout.home).get("core.excludesfile", "~/.config/git/ignore")
    lines = []
    with suppress(OSError, RuntimeError):
        lines.append(os.fsdecode(Path(own).expanduser().read_bytes()))
    # By name alone, since this list serves repositories at any depth.
    names = {path.name for path in layout.files.hidden}
    lines += [re.sub(r"([\\*?\[#! ])", r"\\\1", name).replace("\n", "?") for name in sorted(names)]
    return _written(layout.scratch / "gitignore", "\n".join(lines))


def stand_ins(layout: Layout) -> dict[Path, Path]:
    """Makes an unreadable file to mount over each hidden file that a repository may track.

    It has the size and the time of the real one, so git takes that for unchanged. If git does try
    to read it, that fails, and nothing wrong is committed.
    """
    made = {}
    for path in layout.files.hidden:
        with suppress(OSError):
            if not (path.is_file() and _may_be_tracked(path, layout.files.repositories)):
                continue
            real = path.stat()
            mode = real.st_mode & 0o100
            made_at = layout.scratch / f"stand-in-{real.st_size}-{real.st_mtime_ns}-{mode}"
            with suppress(FileExistsError):
                descriptor = os.open(made_at, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
                try:
                    os.ftruncate(descriptor, real.st_size)
                    os.utime(descriptor, ns=(real.st_mtime_ns, real.st_mtime_ns))
                finally:
                    os.close(descriptor)
            made[path] = made_at
    return made


def _may_be_tracked(path: Path, repositories: list[Path]) -> bool:
    indexes = (each / "index" for each in repositories if each.parent in path.parents)
    name = os.fsencode(path.name) + b"\0"
    return any(index.is_file() and name in index.read_bytes() for index in indexes)


def _written(path: Path, text: str) -> Path:
    if not path.exists() or path.read_bytes() != os.fsencode(text):
        path.write_bytes(os.fsencode(text))
    return path


@cache
def _users_settings(git: str | None, home: Path) -> dict[str, str]:
    if git is None:
        return {}
    query = [git, "config", "--global", "--includes", "--get-regexp", _CARRIED_OVER]
    found = subprocess.run(query, cwd="/", capture_output=True).stdout
    pairs = (line.partition(" ") for line in os.fsdecode(found).splitlines())
    return {key: value for key, _, value in pairs if key.count(".") == 1}
