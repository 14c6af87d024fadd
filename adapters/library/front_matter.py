"""Splits a Markdown file into its YAML front matter and its body."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, JsonValue, ValidationError

from tamago.adapters.library.documents import FileProblem, read_text

LARGEST_FRONT = 64 * 1024

_OPENING = re.compile(r"\s*---[ \t]*(?:\n|\Z)")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_PLAIN_FIELD = re.compile(
    r"""(?P<key>[a-z][\w-]{0,63}):[ ]+(?:
        "(?P<quoted>[^"\\]*)"
        | (?P<bare>(?!(?:null|Null|NULL)$)(?!.*(?::[ ]|:$|[ ]\#))\w.*)
    )""",
    re.VERBOSE,
)

Keys = tuple[str | int, ...]
M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class MarkdownFile:
    """A body and its front matter. Each scalar is None or the text as written, even `1.0`."""

    path: Path
    body: str
    fields: dict[str, JsonValue] = field(default_factory=dict)
    lines: dict[Keys, int] = field(default_factory=dict)

    def line(self, *keys: str | int) -> int:
        """The line of a key or list item, or else of the nearest one above it."""
        above = (keys[:length] for length in range(len(keys), 0, -1))
        return next((self.lines[path] for path in above if path in self.lines), 1)

    def problem(self, text: str, *keys: str | int) -> FileProblem:
        return FileProblem(self.path, self.line(*keys), text)

    def problems(self, error: ValidationError) -> list[FileProblem]:
        found = []
        for fault in error.errors():
            name = ".".join(map(str, fault["loc"]))
            text = f"`{name}`: {fault['msg'].removeprefix('Value error, ')}."
            if fault["type"] == "missing":
                text = f"`{name}` is missing. Add it between the --- lines at the top."
            elif fault["type"] == "model_type":
                text = f"`{name}` should be followed by indented `key: value` lines."
            found.append(self.problem(text, *fault["loc"]))
        return found

    def parse(self, model: type[M]) -> M:
        """The fields as a model, which turns text into numbers. Raises the first problem."""
        try:
            return model.model_validate({k: v for k, v in self.fields.items() if v is not None})
        except ValidationError as error:
            raise self.problems(error)[0] from None


def read_page(path: Path, *, root: Path | None = None) -> MarkdownFile:
    return parse_page(read_text(path, root=root), path)


def parse_page(text: str, path: Path) -> MarkdownFile:
    """Parses a file's text, whose front matter may be missing or empty. Raises FileProblem."""
    opening = _OPENING.match(text)
    if opening is None:
        return MarkdownFile(path, text.strip())
    above = text.count("\n", 0, opening.end())
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise FileProblem(path, above or 1, "The front matter never ends. Add a --- line after it.")
    front, body = text[opening.end() : closing.start()], text[closing.end() :].strip()
    if len(front) > LARGEST_FRONT:
        raise FileProblem(path, above, "The front matter is over 64 KiB. Move text to the body.")
    if plain := _plain_fields(front):
        return MarkdownFile(
            path, body, plain, {(key,): n for n, key in enumerate(plain, above + 1)}
        )
    from tamago.adapters.library.yaml_fields import read_fields

    # Indentation copied from a web page is often made of no-break spaces.
    fields, lines = read_fields(front.replace("\xa0", " "), path, above)
    return MarkdownFile(path, body, fields, lines)


def _plain_fields(front: str) -> dict[str, JsonValue]:
    """Reads front matter that is only `key: text` lines, and gives nothing for any other.

    Most skills have no more, and the YAML parser takes 2 ms for each of them at every start.
    """
    fields: dict[str, JsonValue] = {}
    for line in front.removesuffix("\n").split("\n"):
        match = _PLAIN_FIELD.fullmatch(line.rstrip(" "))
        if not match or not line.isprintable() or match["key"] in fields:
            return {}
        fields[match["key"]] = match["bare"] or match["quoted"]
    return fields


def with_field(text: str, key: str, value: str | bool) -> str:
    """Gives a skill's front matter alone, as written but for one field."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not closing:
        return ""
    lines, page = text[: closing.start()].splitlines(), parse_page(text, Path())
    first = page.line(key) if key in page.fields else len(lines) + 1
    later = (line for keys, line in page.lines.items() if len(keys) == 1 and line > first)
    new = f"{key}: {json.dumps(value, ensure_ascii=False)}"
    lines[first - 1 : min(later, default=len(lines) + 1) - 1] = [new]
    return "\n".join([*lines, "---\n"])
