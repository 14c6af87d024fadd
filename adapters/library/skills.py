"""The one skill loader, for a chat's groups and for a project's skills."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from tamago.adapters.library.documents import FileProblem, read_text
from tamago.adapters.library.front_matter import MarkdownFile, parse_page
from tamago.domain.agent.setup import Skill

WHOLE, LISTED = "skills.md", "skill.md"

_OWN_FOLDER = re.compile(
    r"\{\{ ?(?:base|skill)_?dir ?\}\}|(?<!\$)\{(?:base|skill)_?dir\}|\$CLAUDE_SKILL_DIR\b"
    r"|\$\{(?:(?-i:baseDir)|(?:[a-z]+_)?skill_?(?:dir|root))\}",
    re.IGNORECASE,
)
_PLUGIN_FOLDER = re.compile(r"\$\{CLAUDE_PLUGIN_ROOT\}|\$CLAUDE_PLUGIN_ROOT\b")


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value or ()


Words = Annotated[tuple[str, ...], BeforeValidator(_words)]
"""A YAML list, or words on one line."""


class _Fields(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Depends(_Fields):
    apt: Words = ()
    uv: Words = ()
    bins: Words = ()


class _Tama(_Fields):
    depends: Depends | None = None


class _Front(_Fields):
    name: str = ""
    description: str
    tools: Words = ()
    tama: _Tama | None = None


@dataclass(frozen=True)
class SkillFile:
    skill: Skill
    page: MarkdownFile
    depends: Depends | None = None


def is_skill_file(name: str) -> bool:
    return name.lower() in (WHOLE, LISTED)


def may_hold_skills(folder_name: str) -> bool:
    """Tells whether a folder is worth searching. Hidden ones are, as collections use them."""
    return folder_name not in (".git", ".hg", ".venv", "node_modules", "__pycache__", "__MACOSX")


def load_skill(folder: Path, *, root: Path | None = None) -> SkillFile:
    """The skill in a folder. Raises FileProblem."""
    files = sorted(path for path in folder.glob("*") if is_skill_file(path.name))
    if not files:
        raise FileProblem(folder / "SKILL.md", 1, "There is no such file. Create it.")
    return load_skill_file(str(files[0]), root=root)


def load_skill_file(path: str, *, root: Path | None = None, uri: str = "") -> SkillFile:
    loaded = _parse(read_text(path, root=root), path, uri)
    if isinstance(loaded, FileProblem):
        raise loaded.with_traceback(None)
    return loaded


def skill_in(text: str, path: str) -> Skill:
    """Gives the skill that a file with this text would be. Raises FileProblem."""
    if isinstance(loaded := _parse(text, path, ""), FileProblem):
        raise loaded.with_traceback(None)
    return loaded.skill


@lru_cache(maxsize=2048)
def _parse(text: str, name: str, uri: str) -> SkillFile | FileProblem:
    """Parses a skill, cached by content: a quick edit may keep a file's time and size."""
    path = Path(os.path.abspath(name))  # noqa: PTH100
    skill = Skill(name=path.parent.name, uri=uri, folder=os.path.realpath(path.parent))
    if path.name.lower() == WHOLE:
        return SkillFile(
            skill.but(body=_with_folders(text.strip(), skill)),
            MarkdownFile(Path(name), text.strip()),
        )
    try:
        page = parse_page(text, Path(name))
        front = page.parse(_Front)
    except FileProblem as problem:
        return problem
    description = " ".join(front.description.split())
    if not description:
        return page.problem("`description` is empty. Say when to use the skill.", "description")
    skill = skill.but(
        name=" ".join(front.name.split()) or skill.name,
        description=description,
        body=_with_folders(page.body, skill),
        tools=front.tools,
        learned=str(page.fields.get("learned")).lower() in ("true", "yes"),
    )
    return SkillFile(skill, page, front.tama.depends if front.tama else None)


def _with_folders(body: str, skill: Skill) -> str:
    """Fills in the names that other agents give to a skill's folder and to its plugin's."""
    folder = Path(skill.folder)
    # A plugin keeps its skills in PLUGIN/skills/NAME.
    plugin = folder.parent.parent if folder.parent.name == "skills" else folder
    body = _PLUGIN_FOLDER.sub(lambda _: str(plugin), body)
    return _OWN_FOLDER.sub(lambda _: skill.folder, body)
