"""Reads the workspace's AGENTS.md, where a repository tells agents how to work in it."""

import os
from contextlib import suppress
from pathlib import Path

from tamago.adapters.library.documents import FileProblem, read_text
from tamago.adapters.library.watching import note_failure
from tamago.domain.redaction import Redactor

NAME = "AGENTS.md"
LONGEST = 32 * 1024
"""The most bytes of it that go into every request."""


def workspace_instructions(
    workspace: str, redactor: Redactor, looked_at: list[str]
) -> tuple[str, tuple[str, ...]]:
    """Gives the file's text, which is empty if there is none, and a line on what was left out."""
    looked_at.append(workspace)
    names = []
    with suppress(OSError):
        names = [name for name in os.listdir(workspace) if name.lower() == NAME.lower()]  # noqa: PTH208
    if not names:
        return "", ()
    path = Path(workspace, min(names))
    looked_at.append(str(path))
    try:
        data = redactor.text(read_text(path, root=Path(workspace)).strip()).encode()
    except FileProblem as problem:
        note_failure(looked_at, problem)
        return "", (str(problem),)
    if len(data) <= LONGEST:
        return data.decode(), ()
    start = data[:LONGEST].decode(errors="ignore")
    told = f"{start}\n[Cut here. Read the rest of {path.name} with read_file.]"
    return told, (f"{path}: All after the first {LONGEST // 1024} KiB. Shorten it.",)
