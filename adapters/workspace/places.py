"""Where a model's path leads, and whether going there needs the owner's yes."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path, PosixPath

from tamago.application.lookups import look_up
from tamago.domain.errors import Failed
from tamago.domain.tools import Risk
from tamago.domain.workspace_copies import is_copy, original_of

SKILLS_SCHEME = "skills:"

CONFIG_CHANGE = "change Tamago's config folder"
DOTFILE_CHANGE = "write a dotfile"

_parsed = lru_cache(maxsize=64)(Path)
"""The guards ask about the same few paths again and again, and pathlib is slow to parse one."""


def real(path: Path, follow: Callable[[Path], str] = os.path.realpath) -> Path:
    """Where a path leads once its links are followed."""
    spelled = os.path.normpath(path)
    return _parsed(look_up(f"target of {path}", partial(follow, path), spelled))


def is_within(path: Path | str, folder: Path | str) -> bool:
    """As `Path.is_relative_to` for an absolute path, in a tenth of the time."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


class Pinned(PosixPath):
    """A real path that the guards have passed. `Files` follows no link on the way to it."""


@dataclass(frozen=True)
class Places:
    """Locates the paths that a model names. `home` is the tools' own home folder, if any."""

    config: Path
    home: Path | None = None
    resolve: Callable[[Path], Path] = real

    @property
    def real_config(self) -> Path:
        return real(self.config, self._follow_once)

    @property
    def real_home(self) -> Path:
        return real(self._home, self._follow_once)

    @cached_property
    def _home(self) -> Path:
        return self.home or Path.home()

    @cached_property
    def _follow_once(self) -> Callable[[Path], str]:
        """The config folder and the home stay where they are, unlike the folders inside them."""
        return cache(os.path.realpath)

    def locate(self, text: str, workspace: str) -> Path:
        """An absolute path, from one relative to the workspace, `~/…` or a `skills:` URI."""
        if "\0" in text:
            raise Failed("A path cannot hold a NUL character.")
        if text.startswith(SKILLS_SCHEME):
            skills = self.resolve(self.config / "skills")
            path = self.resolve(skills / text.removeprefix(SKILLS_SCHEME))
            if not path.is_relative_to(skills):
                raise Failed(f"{text} leads out of the skills folder.")
            return path
        if text == "~" or text.startswith("~/"):
            path = self._home / text[1:].lstrip("/")
        else:
            path = Path(workspace, text)
        return self._in_copy(path, workspace) if is_copy(workspace) else path

    def _in_copy(self, path: Path, copy: str) -> Path:
        """Leads a path into the copy if it names the original, even by way of a link."""
        target, original = self.resolve(path), original_of(copy)
        if not target.is_relative_to(copy):
            for named in (Path(os.path.normpath(path)), target):
                if named.is_relative_to(original) and not named.is_relative_to(copy):
                    return Path(copy, named.relative_to(original))
        return path

    def read_risk(self, target: Path, workspace: str) -> Risk | None:
        """Gives the risk of reading a real path, if it is outside the workspace and the skills."""
        if is_within(target, workspace) or is_within(target, real(self.config / "skills")):
            return None
        return Risk(action="read a file outside the workspace", subject=str(target))

    def write_risk(self, text: str, workspace: str) -> Risk | None:
        named = self.locate(text, workspace)
        # Both count: a dotfile or a preference is often a link to a plainly named file.
        target, spelled = real(named), Path(os.path.normpath(named))
        config = (self.config, real(self.config / "skills"), real(self.config / "preferences"))
        inside = [
            p.relative_to(workspace) for p in (target, spelled) if p.is_relative_to(workspace)
        ]
        if any(path.is_relative_to(folder) for path in (target, spelled) for folder in config):
            action = CONFIG_CHANGE
        elif not target.is_relative_to(workspace):
            action = "write a file outside the workspace"
        elif any(part.startswith(".") for path in inside for part in path.parts):
            action = DOTFILE_CHANGE
        elif "agents.md" in (str(path).lower() for path in inside) or target == real(
            Path(workspace, "AGENTS.md")
        ):
            action = "change the workspace's AGENTS.md"
        else:
            return None
        return Risk(action=action, subject=str(target))
