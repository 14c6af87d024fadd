"""Finds a project's files, whatever their letter case, and reads their front matter as fields."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tamago.adapters.library.documents import FileProblem
from tamago.adapters.library.front_matter import MarkdownFile, read_page
from tamago.adapters.projects.problems import Field, Problem

AGENT_FILE = "AGENT.md"
MANIFEST = "tama.toml"


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != ".")  # noqa: PTH208
    except OSError:
        return []


def file_in(folder: Path, name: str) -> Path | None:
    found = [each for each in names_in(folder) if each.lower() == name.lower()]
    return folder / (name if name in found else found[0]) if found else None


def agent_files(root: Path) -> dict[str, Path]:
    """Each agent's AGENT.md, by the name of its folder."""
    folder = root / "agents"
    files = {name: file_in(folder / name, AGENT_FILE) for name in names_in(folder)}
    return {name: path for name, path in files.items() if path and name.isprintable()}


def enclosing_project(start: Path, config_base: Path) -> Path | None:
    for folder in (start, *start.parents):
        if (folder / MANIFEST).exists() or agent_files(folder) or folder == config_base:
            return folder
    return None


@dataclass(eq=False, repr=False)
class ProjectReader:
    """Gathers the problems of the files it reads. No link may lead out of `bound`."""

    root: Path
    bound: Path | None
    problems: list[Problem] = field(default_factory=list)

    def read(self, path: Path) -> tuple[Field, str] | None:
        """A file's front matter and its body, or None once what is wrong has been reported."""
        try:
            page = read_page(path, root=self.bound)
        except FileProblem as problem:
            self.report(problem)
            return None
        return self.fields_of(page), page.body

    def fields_of(self, page: MarkdownFile) -> Field:
        file = os.path.relpath(page.path, self.root)
        return Field(file, page.fields, self.problems, lambda path: page.line(*path))

    def report(self, problem: FileProblem) -> None:
        file = os.path.relpath(problem.path, self.root)
        self.problems.append(Problem(file, problem.line, problem.text))


def bound_of(root: Path, config_base: Path) -> Path | None:
    """Gives the folder that no link may leave. The config folder's links are trusted."""
    return None if root == config_base else root
