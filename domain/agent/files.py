"""What the file tools record of a change, the exact-match edit, and the diff that shows it."""

import re
from difflib import unified_diff
from hashlib import sha256

from tamago.domain.engine.events import Event
from tamago.domain.errors import Failed

UNDO_LIMIT = 1024 * 1024
"""The most bytes of a file's earlier content that the log keeps."""

DIFF_LINES, DIFF_WIDTH, DIFF_CONTEXT = 40, 200, 2

LONGEST_APPROVED = 12_000
"""The characters of a diff that a question shows."""

COMPARED_LINES = 1000
"""How many lines are compared from the first change on. The time grows with their square."""


class FileChanged(Event):
    """A file tool has written a file.

    `before` is None if there was no file, unless `lost` says why its content was not kept.
    """

    topic = "file.changed/1"
    path: str
    digest: str
    """Of what was written, to tell whether the file has changed again since."""
    before: bytes | None = None
    lost: str = ""
    diff: str = ""
    """The start of a unified diff, for fronts to show."""


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def edited(text: str, old: str, new: str) -> str:
    """Replaces the one occurrence of `old`. Line ends follow the file, and all else stays."""
    if not old:
        raise Failed("`old` is empty. Give the text to replace, or use write_file.")
    endings = ("\r\n", "\n") if text.count("\r\n") * 2 > text.count("\n") else ("\n", "\r\n")
    spellings = [(_ended(old, ending), _ended(new, ending)) for ending in endings]
    for wanted, replacement in [*spellings, (old, new)]:
        if (first := text.find(wanted)) < 0:
            continue
        if text.find(wanted, first + 1) >= 0:
            raise Failed("`old` occurs more than once. Include more of the text around it.")
        return text.replace(wanted, replacement)
    raise Failed("`old` is not in the file. Read the file and copy the text exactly.")


def _ended(text: str, ending: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", ending)


def diff_to_approve(name: str, before: str, after: str) -> str:
    """Gives a change in full, or says plainly that part of it is not shown."""
    before, after = (side.replace("\0", "␀") for side in (before, after))
    before = before.encode(errors="replace").decode()
    diff = short_diff(name, before, after, most=LONGEST_APPROVED, width=LONGEST_APPROVED)
    if len(diff) <= LONGEST_APPROVED and not diff.endswith("\n…"):
        return diff or "(no change to the text)"
    return f"{diff[:LONGEST_APPROVED]}\n\nThe change is too long, and THE REST IS NOT SHOWN."


def short_diff(
    name: str, before: str, after: str, *, most: int = DIFF_LINES, width: int = DIFF_WIDTH
) -> str:
    """Gives a unified diff of two texts, ending in `…` if it is cut. Binary files have none."""
    if before == after or "\0" in before + after:
        return ""
    old, new = _lines(before), _lines(after)
    start = max(_alike(old, new) - DIFF_CONTEXT, 0)
    old, new = old[start:], new[start:]
    if (end := _alike(old[::-1], new[::-1]) - DIFF_CONTEXT * 2) > 0:
        old, new = old[:-end], new[:-end]
    compared = old[:COMPARED_LINES], new[:COMPARED_LINES]
    lines = list(unified_diff(*compared, name, name, n=DIFF_CONTEXT, lineterm=""))
    shown = [_renumbered(line, start) for line in lines[:most]]
    shown = [line if len(line) <= width else line[:width] + "…" for line in shown]
    return "\n".join(shown + ["…"] * (len(lines) > most or compared != (old, new)))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _alike(old: list[str], new: list[str]) -> int:
    """Counts the lines that both begin with."""
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _renumbered(line: str, skipped: int) -> str:
    if not line.startswith("@@"):
        return line
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped), line)
