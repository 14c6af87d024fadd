"""Finds the code in Markdown, where a model's tags are only quoted."""

import re
from collections.abc import Iterator

_CODE = re.compile(
    r"^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+)"
    r"(?s:.*?)(?:\n[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3}+)(?!`)[^\n]*?(?<!`)(?P=ticks)(?!`)"
    r"|(?<=\S\n\n)(?:(?: {4}|\t).*+\n?)++",
    re.MULTILINE,
)


def quoted_spans(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each fenced block, indented block and code span after `start`."""
    for match in _CODE.finditer(text[start:]):
        yield start + match.start(), start + match.end()


def without_code(text: str) -> str:
    return _CODE.sub(" ", text)
