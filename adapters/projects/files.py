"""Finds a project's files, whatever their letter case, and reads their front matter as fields."""

import os
from pathlib import Path

from tamago.adapters.library.documents import FileProblem
from tamago.adapters.library.front_matter import Page, read_page
from tamago.adapters.projects.problems import Field, Problem

AGENT_FILE = "AGENT.md"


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


def fields_of(page: Page, root: Path, problems: list[Problem]) -> Field:
    file = os.path.relpath(page.path, root)
    return Field(file, page.fields, problems, lambda path: page.line(*path))


def noted(problem: FileProblem, root: Path) -> Problem:
    return Problem(os.path.relpath(problem.path, root), problem.line, problem.text)


def read_fields(path: Path, root: Path, problems: list[Problem]) -> tuple[Field, str] | None:
    """A file's front matter and its body, or None once what is wrong has been reported."""
    try:
        page = read_page(path, root=root)
    except FileProblem as problem:
        problems.append(noted(problem, root))
        return None
    return fields_of(page, root, problems), page.body
