"""Sets aside the git hooks and settings that a confined command has made, if they can run code.

No mount covers a repository that the command itself creates, and the user's prompt or editor runs
git there with all the user's rights. What `git init` and `git clone` write is left as it is.

The supervisor imports this, so it uses only what Python loads quickly.
"""

import os

from tamago.adapters.confinement.watched_files import UNKNOWN, Folder, State, replace, state_in

Known = dict[tuple[int, str], "State | bool"]
"""The settings that were there before the command, by their folder's inode and their name.

True stands for one that a mount guards, so that any change to it is the user's.
"""

Plain = dict[str, tuple[tuple[int, int, int], list[str], int]]
"""Folders with no secret's name or git's in them: their stamps, subfolders and numbers of names."""

NAMES = (".git", "hooks", "config", "config.worktree", "commondir")

_HARMLESS = {
    "core": "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode "
    "symlinks autocrlf eol safecrlf quotepath sparsecheckout sparsecheckoutcone",
    "remote": "url pushurl fetch push tagopt mirror promisor partialclonefilter gh-resolved",
    "branch": "remote merge rebase pushremote description vscode-merge-base",
    "user": "name email",
    "submodule": "url active",
    "extensions": "objectformat refstorage worktreeconfig relativeworktrees",
    "init": "defaultbranch",
    "commit": "gpgsign",
    "pull": "rebase ff",
    "push": "default autosetupremote",
    "index": "sparse",
    "gc": "auto",
    "lfs": "repositoryformatversion",
}
"""The keys of a git config, by section, that name no program and no other file."""


def stamp_of(folder: os.stat_result) -> tuple[int, int, int]:
    return folder.st_dev, folder.st_ino, folder.st_ctime_ns


def known(paths: list[str], *, mounted: bool) -> Known:
    """Notes the settings at these paths. With `mounted`, the command cannot change them."""
    found: Known = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        try:
            with Folder(folder) as parent:
                found[os.fstat(parent).st_ino, name] = mounted or state_in(parent, name)
        except OSError:
            continue
    return found


def disarm(workspace: str, before: Known, plain: Plain) -> list[str]:
    """Gives the paths that it set aside. A config keeps its harmless and its earlier lines."""
    changed = []
    for folder, name in _settings(workspace, plain):
        try:
            with Folder(folder) as parent:
                was = before.get((os.fstat(parent).st_ino, name))
                if was is True or (state := state_in(parent, name)) == was:
                    continue
                if (safe := _safe(name, state, was or None, folder, workspace)) != state:
                    replace(parent, name, safe)
                    changed.append(f"{folder}/{name}")
        except OSError:
            continue
    return changed


def _settings(workspace: str, plain: Plain) -> list[tuple[str, str]]:
    """Finds each `.git` that is no folder, and the settings of each repository in one that is."""
    found, pending = [], [workspace]
    while pending:
        folder = pending.pop()
        try:
            if folder in plain and plain[folder][0] == stamp_of(os.lstat(folder)):
                pending += plain[folder][1]
                continue
            entries = list(os.scandir(folder))
        except OSError:
            continue
        pending += [each.path for each in entries if each.is_dir(follow_symlinks=False)]
        for entry in [each for each in entries if each.name in NAMES]:
            if entry.name == ".git":
                if not entry.is_dir(follow_symlinks=False):
                    found.append((folder, entry.name))
            elif _is_repository(folder, workspace):
                found.append((folder, entry.name))
    return found


def _is_repository(path: str, workspace: str) -> bool:
    """Whether it is a `.git` folder of the workspace, or a submodule's or a worktree's in one."""
    parts = path.removeprefix(workspace).split("/")
    if not path.startswith(f"{workspace}/") or ".git" not in parts:
        return False
    within = parts[parts.index(".git") + 1 :]
    if not within or within[-1] == ".git":
        return True
    # A branch may have any name, but none lies beside these.
    marks = (os.path.lexists(f"{path}/{name}") for name in ("objects", "commondir"))
    return within[0] in ("modules", "worktrees") and any(marks)


def _safe(name: str, state: State, was: State, folder: str, workspace: str) -> State:
    """Gives what may stand in a setting's place."""
    match name, state:
        case "hooks", ("folder", tuple(hooks), mode):
            earlier = was[1] if was and isinstance(was[1], tuple) else ()
            kept = (hook for hook in hooks if hook[0].endswith(".sample") or hook in earlier)
            return "folder", tuple(kept), mode
        case "config" | "config.worktree", ("file", bytes(data), mode):
            lines = _keyed(was[1]) if was and isinstance(was[1], bytes) else []
            text = b"".join(
                line
                for section, key, line in _keyed(data)
                if (section, key, line) in lines
                or (section and not key)
                or (key and key in _HARMLESS.get(section, "").split())
                or (key == "worktree" and _stays_within(line, folder, workspace))
            )
            return "file", text, mode
        case ".git" | "commondir", ("file", bytes(data), _) if b"\0" not in data:
            named = os.fsdecode(data.removeprefix(b"gitdir: ").rstrip(b"\r\n"))
            target = os.path.realpath(os.path.join(folder, named))  # noqa: PTH118
            if _is_repository(target, workspace):
                return state
    return None if was == UNKNOWN else was


def _stays_within(line: bytes, folder: str, workspace: str) -> bool:
    """Whether a submodule's `worktree = PATH` plainly names a folder of the workspace."""
    path = os.fsdecode(line.partition(b"=")[2].strip())
    plain = path.startswith("../") and not set(path) & set('"\\#;\0')
    return plain and os.path.realpath(f"{folder}/{path}").startswith(f"{workspace}/")


def _keyed(config: bytes) -> list[tuple[str, str, bytes]]:
    """Gives each line with its section and key.

    A heading, a comment and a blank line have no key. A line in any form that git would not write
    itself has the key `?`, and so has each further line of its section.
    """
    lines, section = [], "core"
    for line in config.splitlines(keepends=True):
        text, key = line.decode(errors="replace").strip().lower(), ""
        if text.endswith("\\") or not line.endswith(b"\n"):
            section = "?"
        elif text.startswith("["):
            plain = text.count("]") == 1 and text.endswith("]")
            section = text[1:-1].partition(" ")[0] if plain else "?"
        elif text and not text.startswith(("#", ";")):
            key = text.partition("=")[0].strip() or "?"
        lines.append((section, "?" if section == "?" else key, line))
    return lines
