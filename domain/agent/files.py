"""What the file tools record, so that their changes can be undone, and the exact-match edit."""

from hashlib import sha256

from tamago.domain.engine.events import Event
from tamago.domain.errors import Failed

UNDO_LIMIT = 1024 * 1024
"""The most bytes of a file's earlier content that the log keeps."""


class FileChanged(Event):
    """`before` is None if there was no file, unless `lost` says why its content was not kept."""

    topic = "file.changed/1"
    path: str
    digest: str
    """Of what was written, to tell whether the file has changed again since."""
    before: bytes | None = None
    lost: str = ""


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def edited(data: bytes, old: str, new: str) -> bytes:
    """Replaces the one occurrence of `old`. Line ends follow the file, and other bytes stay."""
    if not old:
        raise Failed("`old` is empty. Give the text to replace, or use write_file.")
    endings = ("\r\n", "\n") if data.count(b"\r\n") * 2 > data.count(b"\n") else ("\n", "\r\n")
    spellings = [(_ended(old, ending), _ended(new, ending)) for ending in endings]
    for wanted, replacement in [*spellings, (old.encode(), new.encode())]:
        if (first := data.find(wanted)) < 0:
            continue
        if data.find(wanted, first + 1) >= 0:
            raise Failed("`old` occurs more than once. Include more of the text around it.")
        return data.replace(wanted, replacement)
    raise Failed("`old` is not in the file. Read the file and copy the text exactly.")


def _ended(text: str, ending: str) -> bytes:
    return text.replace("\r\n", "\n").replace("\n", ending).encode()
