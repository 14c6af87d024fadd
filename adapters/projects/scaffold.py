"""Writes new projects, agents and skills."""

import re
import tomllib
from pathlib import Path
from string import Template

from tamago.adapters.projects.problems import suggestion
from tamago.adapters.workspace.places import real
from tamago.domain.errors import TamagoError, UsageError

_NAME = re.compile(r"\w[\w.-]{0,63}")


def init_project(folder: Path) -> list[Path]:
    name = re.sub(r"[^\w.-]+", "-", real(folder).name)
    return _write(folder, _templates()["project"], name, real(folder))


def add_to_project(root: Path, kind: str, name: str, bound: Path | None = None) -> list[Path]:
    """Writes a skill, or an agent with the step files and the agents that its pattern needs."""
    kinds = _templates()
    del kinds["project"]
    if kind.lower() not in kinds:
        raise UsageError(
            f"There is no pattern named {kind!r}.{suggestion(kind, kinds)} "
            f"You can add: {', '.join(kinds)}."
        )
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot be a name. Use up to 64 letters, digits and hyphens.")
    return _write(root, kinds[kind.lower()], name, bound)


def _templates() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))


def _write(root: Path, templates: dict[str, str], name: str, bound: Path | None) -> list[Path]:
    files = {
        root / Template(path).substitute(name=name): Template(text).substitute(name=name)
        for path, text in templates.items()
    }
    try:
        for path in files:
            if path.exists():
                raise UsageError(f"{path} already exists, so nothing was written.")
            if bound and not real(path).is_relative_to(bound):
                raise UsageError(f"A link leads {path} out of {bound}, so nothing was written.")
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise TamagoError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return list(files)
