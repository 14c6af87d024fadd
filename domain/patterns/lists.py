"""Finding a list in what a model wrote."""

import json
import re
from itertools import islice

_FENCED = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)^[ \t]*```", re.DOTALL | re.MULTILINE)
_DECODER = json.JSONDecoder(strict=False)

MOST_BRACKETS = 200
"""How many opening brackets in prose are tried as the start of an array."""


def as_text(value: object) -> str:
    """Turns a value into text: a string stays, None is empty, and anything else becomes JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def items_in(text: str) -> list[str]:
    """Gives the items of a JSON array that is bare, fenced or amid prose.

    Other text is one item.
    """
    for part in (text, *islice((match[1] for match in _FENCED.finditer(text)), MOST_BRACKETS)):
        value, end = _decoded(part.strip(), 0)
        if end == len(part.strip()) and (found := _listed(value)) is not None:
            return [_item(item) for item in found]
    found = _longest_array(text)
    return [text.strip()] if found is None else [_item(item) for item in found]


def _listed(value: object) -> list[object] | None:
    match value:
        case list():
            return value
        case None:
            return []
        case dict():
            # Models often wrap the array, as in {"steps": [...]}.
            only = next(iter(value.values())) if len(value) == 1 else None
            return only if isinstance(only, list) else [value]
    return None


def _longest_array(text: str) -> list[object] | None:
    best, longest, end = None, 0, 0
    for _ in range(MOST_BRACKETS):
        if (start := text.find("[", end)) < 0:
            break
        value, end = _decoded(text, start)
        # In prose, [1] is a citation and [ ] a checkbox.
        meant = isinstance(value, list) and any(isinstance(v, str | dict | list) for v in value)
        if isinstance(value, list) and meant and end - start > longest:
            best, longest = value, end - start
        end = max(end, start + 1)
    return best


def _decoded(text: str, start: int) -> tuple[object, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None, start


def _item(value: object) -> str:
    # JSON can spell half a surrogate pair, which cannot be stored.
    return as_text(value).encode(errors="replace").decode()
