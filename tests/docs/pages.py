"""Reads the manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    found = BLOCK.findall((ROOT / "docs" / page).read_text("utf-8"))
    return [text for language, text in found if language in languages]


def exchanges(page):
    """Gives who types (`$` for the shell), what they type, and what the page says comes back."""
    found = []
    for block in blocks(page, "console", "text"):
        _, *parts = re.split(r"^(\$|\w+>) (.*)\n", block, flags=re.MULTILINE)
        found += zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    assert found
    return found


def assert_shows(expected, actual):
    """Compares output with the page's, in which `...` stands for any text."""
    pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", expected.strip())))
    assert re.fullmatch(pattern, actual.strip(), re.DOTALL), f"{expected}\nis now\n{actual}"
