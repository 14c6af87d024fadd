"""A change to the owner's skills or preferences, and how it is shown before it is accepted."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Literal

from tamago.domain.agent.files import short_diff
from tamago.domain.engine.events import Event
from tamago.domain.errors import Failed
from tamago.domain.values import Value

Kind = Literal["skill", "preference"]

LEARNED = "learned"
"""The folder under preferences/ that holds one file for each learned preference."""

MOST_FILES, MOST_BYTES = 500, 10 * 1024 * 1024
"""The limits of one skill."""

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_FINGERPRINT = "Fingerprint: "


class FileContent(Value):
    data: bytes
    executable: bool = False


Files = Mapping[str, FileContent]
"""By path, with `/` between folders."""


class FileEdit(Value):
    """A change to a file under `skills/` or `preferences/`. A side with no file is None."""

    path: str
    before: FileContent | None = None
    after: FileContent | None = None


class LibraryChanged(Event):
    """A skill or a preference was added, changed or removed. Until recorded it is a proposal."""

    topic = "library.changed/1"
    kind: Kind
    name: str
    edits: tuple[FileEdit, ...] = ()
    reverses: bool = False
    """Whether it takes back an earlier change."""

    @property
    def title(self) -> str:
        return f"the {self.kind} `{self.name}`"

    @property
    def fingerprint(self) -> str:
        """Stands for every byte of both sides, so a yes can be tied to what was shown."""
        return sha256(repr(self.edits).encode()).hexdigest()[:32]

    def reversed(self) -> "LibraryChanged":
        edits = tuple(edit.but(before=edit.after, after=edit.before) for edit in self.edits)
        return self.but(edits=edits, reverses=not self.reverses)


def checked_name(name: str) -> str:
    """Gives the name as a file or folder may have it."""
    plain = "-".join(name.strip(" `").lower().split())
    if not _NAME.fullmatch(plain):
        raise Failed(f"{name[:80]!r} is no name. Use up to 64 letters a-z, digits, - and _.")
    return plain


def edits_between(folder: str, before: Files, after: Files) -> tuple[FileEdit, ...]:
    return tuple(
        FileEdit(path=f"{folder}/{path}", before=before.get(path), after=after.get(path))
        for path in sorted({*before, *after})
        if before.get(path) != after.get(path)
    )


def is_instructions(path: str) -> bool:
    """Tells whether the model is given this file's text, without having to open it."""
    return path.startswith("preferences/") or path.lower().endswith("/skill.md")


def shown(change: LibraryChanged, room: int) -> str:
    """Gives new instructions as a whole diff, and other files while `room` characters last.

    Every file that is not shown is named.
    """
    diffs, named = [], []
    for edit in sorted(change.edits, key=lambda edit: not is_instructions(edit.path)):
        diff = _diff(edit) if edit.after and (room > 0 or is_instructions(edit.path)) else ""
        if diff and (len(diff) <= room or is_instructions(edit.path)):
            diffs.append(diff)
            room -= len(diff)
        elif edit.after:
            named.append(f"NOT SHOWN: {edit.path} ({len(edit.after.data):,} bytes)")
        else:
            named.append(f"Removes {edit.path}")
    programs = [edit.path for edit in change.edits if edit.after and edit.after.executable]
    named += [f"Executable: {path}" for path in programs]
    return "\n\n".join(filter(None, [*diffs, "\n".join(named), _FINGERPRINT + change.fingerprint]))


def was_shown(change: LibraryChanged, preview: str) -> bool:
    return preview.endswith(_FINGERPRINT + change.fingerprint)


def _diff(edit: FileEdit) -> str:
    """Gives a whole diff, or nothing for a binary file."""
    try:
        before, after = (side.data.decode() if side else "" for side in (edit.before, edit.after))
    except UnicodeDecodeError:
        if not is_instructions(edit.path) or edit.after is None:
            return ""
        before, after = "", edit.after.data.decode(errors="replace")
    diff = short_diff(edit.path, before, after, most=MOST_BYTES, width=MOST_BYTES)
    if not diff.endswith("\n…"):
        return diff
    # It has too many lines to compare, so the new text stands whole.
    return "\n".join([f"+++ {edit.path}", *(f"+{line}" for line in after.splitlines())])
