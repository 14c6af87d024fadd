"""Reads a published skill from a folder, or picks it from a list of a repository's files.

Hidden files, links and files of credentials are never read.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tamago.adapters.library.skills import LISTED, may_hold_skills
from tamago.domain.confinement import KEY_SUFFIXES, is_secret_name
from tamago.domain.errors import Failed
from tamago.domain.learning import MOST_BYTES, MOST_FILES, FileContent, Files

MOST_SEARCHED = 100_000
"""The files of a folder that are looked at to find its skills."""


def skill_from_folder(source: str, name: str, workspace: str) -> tuple[str, Files]:
    """Gives the name of the skill's folder, and its files."""
    spelled = Path(os.path.normpath(Path(workspace, os.path.expanduser(source))))  # noqa: PTH111
    if spelled.name.lower() == LISTED:
        spelled = spelled.parent
    folder = spelled.resolve()
    if not folder.is_dir():
        raise Failed(f"{source} is neither a folder nor a git URL.")
    # Tools can make links there, and this process can read more than they can.
    if spelled.is_relative_to(workspace) and not folder.is_relative_to(workspace):
        raise Failed(f"{source} is a link out of the workspace. Name the folder itself.")
    chosen = chosen_folder((path for path, *_ in _walk(folder)), name, source)
    return (folder / chosen).name, read_folder(folder, chosen)


def read_folder(root: Path, within: str = "") -> Files:
    files: dict[str, FileContent] = {}
    sizes: dict[str, int] = {}
    for path, name, parent in _walk(root):
        if not (path.startswith(within) and belongs(inner := path.removeprefix(within))):
            continue
        try:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with open(os.open(name, flags, dir_fd=parent), "rb") as file:  # noqa: PTH123
                mode, data = os.fstat(file.fileno()).st_mode, file.read(MOST_BYTES + 1)
        except OSError as error:
            raise Failed(f"Cannot read {root / path}: {error.strerror}.") from None
        files[inner] = FileContent(data=data, executable=bool(mode & stat.S_IXUSR))
        sizes[inner] = len(data)
        require_small(sizes)
    return files


def chosen_folder(paths: Iterable[str], name: str, source: str) -> str:
    """Picks a skill by its folder's name. Gives "" for the top, or a path that ends in `/`."""
    pages = (path for path in paths if path.rpartition("/")[2].lower() == LISTED)
    folders = sorted((page[: -len(LISTED)] for page in pages), key=lambda f: (len(f), f))
    wanted = f"/{name.strip('/').lower()}/"
    fitting = [f for f in folders if f"/{f}".lower().endswith(wanted)] if name else folders
    if fitting and (name or len(fitting) == 1 or not fitting[0]):
        return fitting[0]
    if not folders:
        raise Failed(f"{source} holds no SKILL.md.")
    names = sorted({Path(folder).name for folder in folders if folder})
    if not names:
        raise Failed(f"{source} is one skill. Leave out the name.")
    raise Failed(f"Name one of the skills in {source} after it: {', '.join(names[:100])}.")


def belongs(path: str) -> bool:
    """Tells whether a file in a skill's folder is part of the skill."""
    parts = path.split("/")
    plain = all(part and part[0] != "." and may_hold_skills(part) for part in parts)
    secret = is_secret_name(parts[-1]) or path.lower().endswith(KEY_SUFFIXES)
    return plain and path.isprintable() and not secret


def require_small(sizes: Mapping[str, int]) -> None:
    if len(sizes) > MOST_FILES or sum(sizes.values()) > MOST_BYTES:
        raise Failed(f"A skill may have {MOST_FILES} files and {MOST_BYTES >> 20} MiB at most.")
    if len({path.casefold() for path in sizes}) < len(sizes):
        raise Failed("Two of the skill's files have names that differ only in letter case.")


def _walk(root: Path) -> Iterator[tuple[str, str, int]]:
    """Gives each regular file's path, its name, and its folder's descriptor. Follows no link."""
    seen = 0
    for folder, below, names, descriptor in os.fwalk(root):
        below[:] = filter(may_hold_skills, below)
        if (seen := seen + len(names) + len(below)) > MOST_SEARCHED:
            raise Failed(f"{root} has over {MOST_SEARCHED:,} files. Name the skill's own folder.")
        for name in names:
            if stat.S_ISREG(os.lstat(name, dir_fd=descriptor).st_mode):
                yield str(Path(folder, name).relative_to(root)), name, descriptor
