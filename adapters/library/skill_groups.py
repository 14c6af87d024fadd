"""Finds the skills of a channel in the config folder's groups."""

import os
from collections.abc import Iterator
from pathlib import Path

from tamago.adapters.library.documents import FileProblem, require_within
from tamago.adapters.library.skills import (
    LISTED,
    WHOLE,
    is_skill_file,
    load_skill_file,
    may_hold_skills,
)
from tamago.adapters.library.watching import note_failure
from tamago.domain.agent.setup import Skill

EVERYWHERE = ("core", "meta")
BY_CHANNEL = ("context", "messager")
DEEPEST = 6
"""How many folders below a group a skill may lie, as in a cloned collection."""

_CATALOGS = (".curated", ".experimental", ".system")


def channel_skills(
    root: Path, channel: str, looked_at: list[str]
) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
    """The skills, in a stable order, and a line for each that could not be loaded."""
    source = channel.partition("/")[0].lower()
    scan = _Scan(root, looked_at)
    for group in scan.entries(str(root)):
        if group.name.lower() in EVERYWHERE:
            scan.folder(group, group.name)
        elif group.name.lower() in BY_CHANNEL:
            for entry in scan.entries(group.path) if scan.may_enter(group) else ():
                if entry.name.lower() == source:
                    scan.folder(entry, f"{group.name}/{entry.name}")
    return tuple(scan.skills), tuple(scan.problems)


def every_skill(root: Path) -> list[Skill]:
    """Gives each skill that some channel loads."""
    return list({s.uri: s for skills, _ in _by_source(root) for s in skills}.values())


def all_skills(root: Path) -> tuple[set[str], set[str]]:
    """The URI of every skill that some channel loads, and every problem."""
    loaded = _by_source(root)
    uris = {skill.uri for skills, _ in loaded for skill in skills}
    return uris, {problem for _, problems in loaded for problem in problems}


def _by_source(root: Path) -> list[tuple[tuple[Skill, ...], tuple[str, ...]]]:
    scan = _Scan(root, [])
    groups = (group for group in scan.entries(str(root)) if group.name.lower() in BY_CHANNEL)
    sources = {"cli"} | {entry.name for group in groups for entry in scan.entries(group.path)}
    return [channel_skills(root, source, []) for source in sorted(sources)]


def unloaded_skills(root: Path, uris: set[str], problems: set[str]) -> list[str]:
    """Names each skill that `all_skills` gave neither a URI nor a problem for, with the reason."""
    lines = []
    for folder, below, names in os.walk(root):
        below[:] = sorted(filter(may_hold_skills, below))
        for path in (Path(folder, name) for name in names if is_skill_file(name)):
            place = path.relative_to(root)
            named = f"skills:{place}" in uris or any(str(path) in each for each in problems)
            if not named and (path.name.lower() == LISTED or path.name == "SKILLS.md"):
                why = _why_unloaded(place)
                lines.append(f"Chats do not load {folder}, as it {why}. Move it into {root}/core.")
    return lines


def _why_unloaded(place: Path) -> str:
    if place.parts[0].lower() not in (*EVERYWHERE, *BY_CHANNEL):
        return "is in no group"
    return f"is hidden, empty, inside another skill or over {DEEPEST} folders deep"


def _searched(name: str, depth: int) -> bool:
    """Tells whether to enter a folder. A dot turns off one that lies directly in a group."""
    return may_hold_skills(name) and (depth > 0 or name[0] != "." or name in _CATALOGS)


class _Scan:
    def __init__(self, root: Path, looked_at: list[str]) -> None:
        self.skills: list[Skill] = []
        self.problems: list[str] = []
        self._root, self._looked_at = root, looked_at
        self._listed: dict[str, str] = {}
        self._followed: set[str] = set()

    def entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        self._looked_at.append(folder)
        try:
            with os.scandir(folder) as entries:
                yield from sorted(entries, key=lambda e: e.name)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            note_failure(self._looked_at, error)
            self.problems.append(f"{folder}: Cannot read it: {error.strerror}.")

    def may_enter(self, folder: os.DirEntry[str]) -> bool:
        """A link is followed only within the root, and only once, since it may lead in a circle."""
        if not folder.is_symlink():
            return True
        self._looked_at.append(folder.path)
        target = os.path.realpath(folder)
        if target in self._followed:
            return False
        self._followed.add(target)
        try:
            require_within(self._root, target, folder.path)
        except FileProblem as problem:
            self.problems.append(str(problem))
            return False
        return True

    def folder(self, folder: os.DirEntry[str], place: str, depth: int = 0) -> None:
        entries = list(self.entries(folder.path)) if self.may_enter(folder) else []
        # Deep in a collection, `skills.md` is a page about skills, not one for every request.
        files = [e for e in entries if is_skill_file(e.name) and (depth < 2 or e.name != WHOLE)]
        for file in files:
            self._load(file, f"skills:{place}/{file.name}")
        # Below a SKILL.md lie its scripts and references, not more skills.
        if depth < DEEPEST and not (depth and files):
            for entry in entries:
                if (entry.is_symlink() or entry.is_dir()) and _searched(entry.name, depth):
                    self.folder(entry, f"{place}/{entry.name}", depth + 1)

    def _load(self, file: os.DirEntry[str], uri: str) -> None:
        # Resolving costs more than reading, so it is done only where a link was passed.
        path, linked = file.path, self._followed or file.is_symlink()
        self._looked_at.append(path)
        try:
            skill = load_skill_file(path, root=self._root if linked else None, uri=uri).skill
        except FileProblem as problem:
            note_failure(self._looked_at, problem)
            self.problems.append(str(problem))
            return
        if skill.description and (first := self._listed.setdefault(skill.name, uri)) != uri:
            self.problems.append(f"{path}:1: {first} is also named {skill.name}. Rename one.")
        elif skill.description or skill.body:
            self.skills.append(skill)
