"""Loads the built-in prompts: the `## name` sections of a file in domain/prompts."""

import re
from functools import cache
from pathlib import Path

from tamago import domain
from tamago.domain.agent.setup import Document


@cache
def builtin_prompts(area: str) -> tuple[Document, ...]:
    path = Path(domain.__file__).with_name("prompts") / f"{area}.md"
    _, *parts = re.split(r"^## (\S+)\n", path.read_text("utf-8"), flags=re.MULTILINE)
    sections = zip(parts[::2], parts[1::2], strict=True)
    return tuple(Document(name=name, text=text.strip()) for name, text in sections)
