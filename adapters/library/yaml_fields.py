"""Reads front matter as YAML 1.2, keeping scalars as they were written and the line of each key."""

import json
import re
import warnings
from itertools import accumulate
from pathlib import Path

from pydantic import JsonValue
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tamago.adapters.library.documents import FileProblem

MOST_VALUES = 20_000
DEEPEST = 32
_TOO_DEEP = f"This is nested more than {DEEPEST} deep. Flatten it."

# Text that people leave unquoted, and that YAML takes for structure. Each has a key and a value.
_UNQUOTED = (
    # A sentence in a field for sentences, perhaps over several lines.
    r"""^((?:description|argument-hint|compatibility)[ \t]*:)[ \t]+"""
    r"""(?![|>][-+\d]*[ \t]*$)([^\s"'].*(?:\n[ \t]+\S.*)*)""",
    # One that only begins with a quotation.
    r"""^((?:description|argument-hint|compatibility)[ \t]*:)[ \t]+"""
    r"""(["'].*[^"'\s][ \t]*$(?!\n[ \t]))""",
    # Words with a colon among them.
    r"^([\w-]+:)[ \t]+(\w[^#\n]*:[ \t].*)",
    # A sign that YAML reserves, as in `author: @me` or `paths: *.py`.
    r"^( *[\w-]+:)[ \t]+((?:[@`%]|\*(?!\w)).*)",
)

Lines = dict[tuple[str | int, ...], int]


def read_fields(text: str, path: Path, above: int) -> tuple[dict[str, JsonValue], Lines]:
    """Gives the fields and their lines. `above` counts the file's lines before `text`."""
    # Counted first, as the parser takes seconds over a long run of open brackets.
    depths = accumulate(1 if mark in "[{" else -1 for mark in re.findall(r"[][{}]", text))
    if any(depth > DEEPEST for depth in depths):
        raise FileProblem(path, above + 1, _TOO_DEEP)
    try:
        try:
            node = _compose(text)
        except YAMLError:
            node = _compose(re.sub("|".join(_UNQUOTED), _quoted, text, flags=re.MULTILINE))
    except YAMLError as error:
        raise _invalid(error, text, path, above) from None
    except RecursionError:
        raise FileProblem(path, above + 1, _TOO_DEEP) from None
    except (ValueError, OverflowError, AssertionError, KeyError):
        # The parser does not check these itself.
        fault = "Invalid YAML: a \\U escape or a %YAML directive is out of range. Remove it."
        raise FileProblem(path, above + 1, fault) from None
    reader = _Reader(path, above)
    fields = {} if node is None else reader.value(node, ())
    if not isinstance(fields, dict):
        raise FileProblem(path, above + 1, "Front matter should be `key: value` lines.")
    return fields, reader.lines


def _compose(text: str) -> Node | None:
    with warnings.catch_warnings(action="ignore"):
        node: Node | None = YAML(typ="safe", pure=True).compose(text)
    return node


def _quoted(match: re.Match[str]) -> str:
    key, value = filter(None, match.groups())
    quoted = json.dumps(" ".join(value.split()), ensure_ascii=False)
    return f"{key} {quoted}" + "\n" * value.count("\n")


def _invalid(error: YAMLError, text: str, path: Path, above: int) -> FileProblem:
    problem = getattr(error, "problem", None) or "it holds a control character"
    mark = getattr(error, "problem_mark", None)
    # An open quote or bracket is only noticed later; the context is where it was opened.
    if re.search("flow|quoted|simple key", getattr(error, "context", None) or ""):
        mark = getattr(error, "context_mark", mark)
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    fix = "Indent with spaces, close brackets and quotes, and quote values with special signs."
    return FileProblem(path, above + line + 1, f"Invalid YAML: {problem}. {fix}")


class _Reader:
    def __init__(self, path: Path, above: int) -> None:
        self.lines: Lines = {}
        self._path = path
        self._above = above
        self._values = 0

    def value(self, node: Node, keys: tuple[str | int, ...], depth: int = 0) -> JsonValue:
        self._values += 1
        if self._values > MOST_VALUES:
            raise self._problem(node, f"This has over {MOST_VALUES:,} values. Use fewer aliases.")
        if depth > DEEPEST:
            raise self._problem(node, _TOO_DEEP)
        if isinstance(node, MappingNode):
            return self._mapping(node, keys, depth + 1)
        if isinstance(node, SequenceNode):
            items = list(enumerate(node.value))
            self.lines |= {(*keys, index): self._line(item) for index, item in items}
            return [self.value(item, (*keys, index), depth + 1) for index, item in items]
        return None if str(node.tag).endswith(":null") else str(node.value)

    def _mapping(self, node: Node, keys: tuple[str | int, ...], depth: int) -> JsonValue:
        own: dict[str, JsonValue] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._problem(key, "A key should be a word. Quote text that has { or [.")
            if key.value in own:
                raise self._problem(key, f"`{key.value}` is given twice. Remove one.")
            self.lines[(*keys, key.value)] = self._line(key)
            own[key.value] = self.value(value, (*keys, key.value), depth)
        merged = own.pop("<<", None)
        for source in merged if isinstance(merged, list) else [merged]:
            if isinstance(source, dict):
                own |= {key: value for key, value in source.items() if key not in own}
        return own

    def _line(self, node: Node) -> int:
        return self._above + int(node.start_mark.line) + 1

    def _problem(self, node: Node, text: str) -> FileProblem:
        return FileProblem(self._path, self._line(node), text)
