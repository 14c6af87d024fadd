"""Puts a recording on disk."""

from collections.abc import Iterable
from pathlib import Path

from tamago.adapters.drafts import drafted
from tamago.adapters.recordings.reader import Recording


def save(path: Path, lines: Iterable[bytes]) -> None:
    """The file is private, and appears only once it is whole and known to be readable."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafted(path, lines) as draft:
        Recording(draft)
