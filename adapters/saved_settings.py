"""The private file in the config folder in which `tamago setup` keeps settings."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from tamago.adapters.drafts import drafted
from tamago.adapters.library.documents import FileProblem, read_text
from tamago.domain.errors import UsageError

NAME = "settings.env"
PREFIX = "TAMAGO_"


def read_saved(config: Path) -> dict[str, str]:
    """Gives the file's values by their settings' names, such as `llm_model`."""
    if not os.path.exists(path := config / NAME):  # noqa: PTH110 (Path's raises if it is denied)
        return {}
    saved = {}
    for key, value, _, line in _lines(path):
        if key and not key.upper().startswith(PREFIX):
            raise UsageError(
                f"{path}:{line}: Only {PREFIX} settings go here. Export {key} instead."
            )
        if key:
            saved[key.upper().removeprefix(PREFIX).lower()] = value.strip()
    return {name: value for name, value in saved.items() if value and name != "config_base"}


def save(config: Path, values: Mapping[str, str]) -> Path:
    """Sets these settings, or removes those that are empty, and keeps the file's other lines."""
    path, variables = config / NAME, {PREFIX + n.upper(): value for n, value in values.items()}
    before = _lines(path) if path.exists() else []
    lines = [text.rstrip("\n") for key, _, text, _ in before if key.upper() not in variables]
    escapes = str.maketrans({"\\": "\\\\", "'": "\\'"})
    lines += [f"{name}='{value.translate(escapes)}'" for name, value in variables.items() if value]
    with drafted(path, (f"{line}\n".encode(errors="surrogateescape") for line in lines)):
        return path


def _lines(path: Path) -> list[tuple[str, str, str, int]]:
    """Gives each line's name, value, text and number. A comment has no name."""
    from dotenv.parser import parse_stream

    try:
        bindings = list(parse_stream(io.StringIO(read_text(path))))
    except FileProblem as problem:
        raise UsageError(str(problem)) from None
    lines = []
    for key, value, (text, first), error in bindings:
        number = first + text[: len(text) - len(text.lstrip())].count("\n")
        if error or (key and value is None):
            raise UsageError(f"{path}:{number}: Write each setting as NAME=value.")
        lines.append((key or "", value or "", text, number))
    return lines
