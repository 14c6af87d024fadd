"""A project's skills: finding them, and checking what they unlock and need."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from tamago.adapters.library.documents import FileProblem
from tamago.adapters.library.skill_groups import DEEPEST
from tamago.adapters.library.skills import SkillFile, is_skill_file, load_skill, may_hold_skills
from tamago.adapters.projects.files import ProjectReader, names_in
from tamago.adapters.projects.problems import Field, suggestion
from tamago.adapters.projects.tools import ALIASES
from tamago.domain.agent.setup import Skill
from tamago.domain.patterns.toolkit import HTTP_TOOLS, MEMORY_TOOLS
from tamago.domain.patterns.variables import variables_in

UNLOCKABLE = (
    *ALIASES,
    *HTTP_TOOLS,
    *MEMORY_TOOLS,
    *ALIASES.values(),
    "edit_file",
    "fetch",
    "web_search",
)

_ALWAYS_THERE = ("start", "finish", "read_skill")


class Skills:
    """Loads the skills that agents use. `uses` may name one of the MCP `servers` too."""

    def __init__(
        self,
        reader: ProjectReader,
        servers: tuple[Skill, ...],
        environment: Mapping[str, str],
    ) -> None:
        self.used: dict[str, Skill] = {}
        self._reader, self._environment = reader, environment
        self._servers = {server.name: server for server in servers}
        self._files: dict[str, SkillFile | None] = {}
        self._folders = _skill_folders(reader.root / "skills")

    def need(self, name: str, where: Field) -> None:
        if name in self._folders:
            if loaded := self._load(name):
                self.used[name] = _listed(loaded.skill, name)
        elif name in self._servers:
            self.used[name] = self._servers[name]
        else:
            advice = suggestion(name, [*self._folders, *self._servers])
            advice = advice or f" Create it with `tamago add skill {name}`."
            where.report(f"There is no skill or MCP server named {name}.{advice}", "error")

    def load_all(self) -> list[SkillFile]:
        return [loaded for name in self._folders if (loaded := self._load(name))]

    def _load(self, name: str) -> SkillFile | None:
        if name not in self._files:
            try:
                self._files[name] = loaded = load_skill(
                    self._folders[name], root=self._reader.bound
                )
                self._check(loaded)
            except FileProblem as problem:
                self._files[name] = None
                self._reader.report(problem)
        return self._files[name]

    def _check(self, loaded: SkillFile) -> None:
        skill, front = loaded.skill, self._reader.fields_of(loaded.page)
        for tool in (tool for tool in skill.tools if tool not in (*UNLOCKABLE, *_ALWAYS_THERE)):
            advice = suggestion(tool, UNLOCKABLE) or f" The tools are {', '.join(UNLOCKABLE)}."
            where = next((item for item in front["tools"].items() if item.value == tool), None)
            (where or front["tools"]).report(f"There is no tool {tool}.{advice}", "error")
        needed = dict(front["tama"]["env"].words())
        if any(tool in HTTP_TOOLS for tool in skill.tools):
            needed = dict.fromkeys(variables_in(skill.body), front["tools"]) | needed
        for name, field in needed.items():
            if not self._environment.get(name):
                text = f"The skill uses the variable {name}, which is not set. Export it."
                field.report(text, "warning")
        for kind in ("apt", "uv", "bins"):
            for name in getattr(loaded.depends, kind, ()):
                if not (re.match(r"[\w/]", name) and name.isprintable()):
                    text = f"{name!r} is no package or program. Give only its name."
                    front["tama"]["depends"][kind].report(text, "error")


def _skill_folders(folder: Path) -> dict[str, Path]:
    """Finds skills in `skills/NAME`, in groups and in cloned collections. The nearest wins."""
    found: dict[str, Path] = {}
    level, seen = [folder / name for name in names_in(folder)], set()
    for _ in range(DEEPEST + 1):
        below = []
        for path in level:
            if _holds_skill(path):
                found.setdefault(path.name, path)
            elif (target := os.path.realpath(path)) not in seen:
                seen.add(target)
                below += [each for each in sorted(path.glob("*/")) if may_hold_skills(each.name)]
        level = below
    return found


def _holds_skill(folder: Path) -> bool:
    return any(map(is_skill_file, names_in(folder)))


def _listed(skill: Skill, name: str) -> Skill:
    """Names a skill after its folder, by which `uses` and the agents' prompts know it."""
    return skill.but(name=name, uri=name if not skill.description else "")
