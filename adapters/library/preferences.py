"""The preference cascade: the global file, the learned ones, then each prefix of the channel."""

import os
from pathlib import Path

from tamago.adapters.library.documents import FileProblem, read_text
from tamago.adapters.library.watching import note_failure
from tamago.domain.agent.setup import Document
from tamago.domain.learning import LEARNED

OWN, DEFAULT = "preferences.md", "preferences.default.md"


def channel_preferences(
    root: Path, channel: str, looked_at: list[str]
) -> tuple[tuple[Document, ...], tuple[str, ...]]:
    """The files that apply, in order, and a line for each that could not be read."""
    documents, problems = [], []
    for name in _cascade(str(root), channel, looked_at):
        looked_at.append(f"{root}/{name}")
        try:
            if text := read_text(f"{root}/{name}").strip():
                documents.append(Document(name=name, text=text))
        except FileProblem as problem:
            note_failure(looked_at, problem)
            problems.append(str(problem))
    return tuple(documents), tuple(problems)


def all_preference_problems(root: Path) -> set[str]:
    problems = set()
    for path in root.rglob("*.[mM][dD]"):
        try:
            read_text(path)
        except FileProblem as problem:
            problems.add(str(problem))
    return problems


def _cascade(root: str, channel: str, looked_at: list[str]) -> list[str]:
    names, prefix = _names(root, looked_at), ""
    found = [names.get(OWN) or names.get(DEFAULT)]
    if names.get(LEARNED) == LEARNED:
        learned = _names(f"{root}/{LEARNED}", looked_at)
        found += [f"{LEARNED}/{file}" for name, file in learned.items() if name.endswith(".md")]
    for part in channel.lower().split("/"):
        if file := names.get(f"{part}.md"):
            found.append(prefix + file)
        if part not in names:
            break
        prefix += f"{names[part]}/"
        names = _names(f"{root}/{prefix}", looked_at)
        if OWN in names:
            found.append(prefix + names[OWN])
    return list(dict.fromkeys(filter(None, found)))


def _names(folder: str, looked_at: list[str]) -> dict[str, str]:
    """Lists a folder by lower-case name, so that a copy from macOS or Windows reads as it did."""
    looked_at.append(folder)
    try:
        return {name.lower(): name for name in sorted(os.listdir(folder))}  # noqa: PTH208
    except OSError as error:
        note_failure(looked_at, error)
        return {}
