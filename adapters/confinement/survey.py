"""Finds the files of a workspace that a confined command may not read, or may not change."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tamago.adapters.confinement.git_settings import Plain, stamp_of
from tamago.adapters.confinement.own_code import own_code_in
from tamago.adapters.folder_times import exact_devices, now, settled
from tamago.adapters.workspace.places import real
from tamago.application.lookups import look_up
from tamago.domain import confinement as rules
from tamago.domain.errors import Failed

MOST_ENTRIES = 2_000_000
KEY_BYTES = 16 * 1024
"""How much of a file is searched for a private key."""

_SELF_CHANGING = (".idea", ".direnv")
"""Their programs write to these all the time, which a watch would take for a command's doing."""


@dataclass
class Survey:
    """What a walk of the workspace found. All paths are real, and lie within the workspace."""

    hidden: list[Path] = field(default_factory=list)
    read_only: list[Path] = field(default_factory=list)
    repositories: list[Path] = field(default_factory=list)
    """Each `.git` folder. It must stay in place, or a new one could bring new hooks."""
    above_own_code: list[Path] = field(default_factory=list)
    """The folders that hold Tamago's own code. They must stay in place for the same reason."""
    git_settings: list[str] = field(default_factory=list)
    """The hooks, configs and pointers of all repositories. These may be links."""
    plain: Plain = field(default_factory=dict)
    """The folders that need not be listed again while they keep their stamps."""


_latest: dict[Path, Plain] = {}
"""The plain folders of the workspace that was surveyed last."""


def is_secret(path: Path) -> bool:
    return any(
        not rules.SECRET_FOLDERS.isdisjoint(each.parts)
        or (_is_secret_file(each.name, str(each)) and not _is("a folder", each, Path.is_dir))
        for each in (path, real(path))
    )


def is_protected(path: Path, workspace: Path) -> bool:
    in_project, target = _is_project(workspace), real(path)
    whole = (*_top_level(workspace), *own_code_in(workspace))
    # Both count, and so does the plainly named file to which a protected link leads.
    return any(
        rules.is_protected(each.relative_to(workspace).parts, in_project=in_project)
        for each in (Path(os.path.normpath(path)), target)
        if each.is_relative_to(workspace)
    ) or any(target.is_relative_to(real(each)) for each in whole)


def survey(workspace: Path) -> Survey:
    """Walks every folder, `node_modules` too, since a command could move a secret into any."""
    found, pending, seen = Survey(), [str(workspace)], 0
    protected, secret = _top_level(workspace), []
    earlier, began = _latest.get(workspace, {}), now()
    while pending:
        folder = pending.pop()
        try:
            stamp = stamp_of(status := os.lstat(folder))
            if (was := earlier.get(folder)) and was[0] == stamp:
                found.plain[folder], seen = was, seen + was[2]
                pending += was[1]
                continue
            entries = list(os.scandir(folder))
        except FileNotFoundError:
            continue
        except OSError:
            # The command could make it readable, and find there what the walk has missed.
            secret.append(Path(folder))
            continue
        if (seen := seen + len(entries)) > MOST_ENTRIES:
            raise Failed(
                f"Nothing ran: a workspace of over {MOST_ENTRIES:,} files cannot be confined. "
                "Set host to true, or have TAMAGO_WORKSPACE name a smaller folder."
            )
        folders = [each for each in entries if each.is_dir(follow_symlinks=False)]
        pending += [each.path for each in folders if each.name not in rules.SECRET_FOLDERS]
        if not rules.holds_notable_name([each.name for each in entries]):
            if status.st_dev in exact_devices() and settled(status.st_ctime_ns, began):
                found.plain[folder] = stamp, [each.path for each in folders], len(entries)
            continue
        for entry in entries:
            name, is_folder = entry.name, entry.is_dir(follow_symlinks=False)
            if name in rules.SECRET_FOLDERS or (
                not is_folder and _is_secret_file(name, entry.path) and entry.is_file()
            ):
                secret.append(Path(entry.path))
            if name == ".git" and is_folder:
                found.repositories.append(Path(entry.path))
            elif name == ".git" or (name in rules.GIT_SETTINGS and "/.git/" in entry.path):
                path = Path(entry.path)
                if rules.is_protected(path.relative_to(workspace).parts, in_project=False):
                    protected.append(path)
                    found.git_settings.append(entry.path)
    found.hidden, found.read_only = _within(secret, workspace), _within(protected, workspace)
    above = {folder for path in own_code_in(workspace) for folder in path.parents}
    found.above_own_code = sorted(folder for folder in above if workspace in folder.parents)
    _latest.clear()
    _latest[workspace] = found.plain
    return found


def unhidden(workspace: Path) -> list[str]:
    """The secret files of the container's workspace, less the stand-in that covers its `.env`."""
    cover, found = workspace / ".env", []
    for path in survey(workspace).hidden:
        with suppress(OSError):
            covered = cover.exists() and path.samefile(cover) and not os.access(cover, os.W_OK)
            if not covered and path.stat().st_size:
                found.append(str(path.relative_to(workspace)))
    return found


def unguarded(workspace: Path, *, files_too: bool) -> list[Path]:
    """The protected names that no mount can cover: those that are missing, and links.

    Where nothing is mounted over the existing files, `files_too` adds them and the folders.
    """
    git = [workspace / ".git" / name for name in rules.GIT_SETTINGS]
    paths = _protected_names(workspace) + (git if (workspace / ".git").is_dir() else [])
    return [
        path
        for path in paths
        if path.is_symlink()
        or not path.exists()
        or (files_too and path not in git and path.name not in _SELF_CHANGING)
    ]


def _top_level(workspace: Path) -> list[Path]:
    return [path for path in _protected_names(workspace) if _is("there", path, os.path.lexists)]


def _protected_names(workspace: Path) -> list[Path]:
    names = rules.RUN_BY_OTHERS + (rules.PROJECT_FOLDERS if _is_project(workspace) else ())
    return [workspace / name for name in names] + own_code_in(workspace)


def _is(what: str, path: Path, test: Callable[[Path], bool]) -> bool:
    return look_up(f"{path} is {what}", partial(test, path), False)


def _is_project(workspace: Path) -> bool:
    return _is("a project", workspace, _holds_agents)


def _holds_agents(workspace: Path) -> bool:
    return (workspace / "tama.toml").exists() or any(workspace.glob("agents/*/AGENT.md"))


def _within(paths: list[Path], workspace: Path) -> list[Path]:
    targets = {real(path) for path in paths}
    return sorted(each for each in targets if each.is_relative_to(workspace) and each.exists())


def _is_secret_file(name: str, path: str) -> bool:
    if rules.is_secret_name(name):
        return True
    return name.lower().endswith(rules.KEY_SUFFIXES) and _is("a key", Path(path), _may_hold_key)


def _may_hold_key(path: Path) -> bool:
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return rules.PRIVATE_KEY in file.read(KEY_BYTES)
    return True
