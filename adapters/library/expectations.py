"""Reads the file of `tamago eval --expect`: YAML that maps words of an input to what must hold."""

import re
from pathlib import Path

from tamago.adapters.library.documents import FileProblem, read_text
from tamago.adapters.library.front_matter import LARGEST_FRONT, MarkdownFile
from tamago.adapters.library.yaml_fields import read_fields
from tamago.domain.history.expectations import Expectation

RULES = ("says", "never_says", "calls", "never_calls")

_SHAPE = f"Write words of an input and a colon, and indent under them any of {', '.join(RULES)}."


def read_expectations(path: Path) -> list[Expectation]:
    """Reads the file. Raises FileProblem."""
    text = read_text(path).replace("\xa0", " ")
    if len(text) > LARGEST_FRONT:
        raise FileProblem(path, 1, "It is over 64 KiB. Split it, and evaluate each part.")
    page = MarkdownFile(path, "", *read_fields(re.sub(r"(?m)^\*(?= *:)", '"*"', text), path, 0))
    if not page.fields:
        raise page.problem(f"It expects nothing. {_SHAPE}")
    return [_expectation(page, about) for about in page.fields]


def _expectation(page: MarkdownFile, about: str) -> Expectation:
    rules, texts = page.fields[about], dict[str, tuple[str, ...]]()
    if not (about.strip() and rules and isinstance(rules, dict)):
        raise page.problem(_SHAPE, about)
    for written, value in rules.items():
        rule = re.sub(r"[- ]+", "_", written.strip().lower())
        if rule not in RULES:
            raise page.problem(f"`{written}` is not one of {', '.join(RULES)}.", about, written)
        items = value if isinstance(value, list) else [value]
        if not (items and all(isinstance(item, str) and item.strip() for item in items)):
            fault = f"`{written}` takes a text or a list of texts. Quote one that has a : or a #."
            raise page.problem(fault, about, written)
        given = list(map(str, items))
        if rule.endswith("calls"):
            given = re.findall(r"[\w-]+", " ".join(given))
        texts[rule] = (*texts.get(rule, ()), *given)
    return Expectation(about=about, **texts)
