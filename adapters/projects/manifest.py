"""Reads tama.toml."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import partial

from tamago.adapters.library.documents import FileProblem, read_text
from tamago.adapters.projects.files import MANIFEST, ProjectReader
from tamago.adapters.projects.problems import Field, Key, Problem
from tamago.adapters.providers.endpoints import Setting, checked_base, role_key
from tamago.adapters.providers.presets import split_model
from tamago.domain.errors import UsageError

MOST_TOKENS = 10_000_000


@dataclass(frozen=True)
class ModelFields:
    """What one source says about a model. Whatever is empty is left to the next source."""

    name: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    role: str = ""
    base_url: str = ""


@dataclass(frozen=True)
class Manifest:
    """What tama.toml says. `entrypoint` is a field, so that a problem can name its line."""

    name: str
    entrypoint: Field
    roles: dict[str, ModelFields]
    bases: dict[str, str]
    readable: bool


def read_manifest(reader: ProjectReader) -> Manifest:
    """Reads tama.toml. A missing file reads as an empty one."""
    top = _read(reader)
    top.allow_only(("project", "models", "providers"))
    roles = {role_key(role): _role(entry) for role, entry in top["models"].table().items()}
    bases = {name.lower(): _base(entry) for name, entry in top["providers"].table().items()}
    name = top["project"]["name"].text() or reader.root.name
    return Manifest(name, top["project"]["entrypoint"], roles, bases, top.given)


def model_fields(table: Field) -> ModelFields:
    return ModelFields(
        name=model_name(table["name"]),
        temperature=table["temperature"].number(0, 2),
        max_tokens=table["max_tokens"].whole(1, MOST_TOKENS),
    )


def model_name(entry: Field) -> str:
    try:
        return ":".join(split_model(entry.text())) if entry.text() else ""
    except UsageError as error:
        entry.report(str(error))
        return entry.text()


def _role(entry: Field) -> ModelFields:
    if not isinstance(entry.value, dict):
        return ModelFields(name=model_name(entry))
    return replace(model_fields(entry), base_url=_base(entry, "name", "temperature", "max_tokens"))


def _base(table: Field, *others: str) -> str:
    if table["api_key"].given:
        table["api_key"].report("Keys are not read from here. Move it to the environment.", "error")
    else:
        table.allow_only((*others, "base_url"))
    url = table["base_url"].text()
    try:
        return checked_base(Setting("base_url", url)) if url else ""
    except UsageError as error:
        table["base_url"].report(str(error))
        return ""


def _read(reader: ProjectReader) -> Field:
    path, problems = reader.root / MANIFEST, reader.problems
    text, data = "", None
    try:
        text = read_text(path, root=reader.bound) if path.exists() else ""
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        fault, _, where = str(error).rpartition(" (at ")
        line = re.search(r"\d+", where)
        advice = 'Write each setting once, as name = "value", under a [section].'
        number = int(line[0]) if line else len(text.splitlines())
        problems.append(Problem(MANIFEST, number, f"{fault}. {advice}"))
    except FileProblem as problem:
        reader.report(problem)
    except RecursionError:
        problems.append(Problem(MANIFEST, 1, "It is nested too deeply. Use plain tables."))
    return Field(MANIFEST, data, problems, partial(_line_of, text.split("\n")))


def _line_of(lines: list[str], path: tuple[Key, ...]) -> int:
    """Finds a key's line, by a search from its parent's line on. tomllib keeps no positions."""
    index = 0
    for key in path:
        pattern = re.compile(rf"""^[^#]*?(?<![\w-])["']?{re.escape(str(key))}["']?\s*[=.\]]""")
        index = next((n for n in range(index, len(lines)) if pattern.match(lines[n])), index)
    return index + 1
