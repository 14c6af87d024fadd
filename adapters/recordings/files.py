"""Puts a recording on disk."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile

from tamago.adapters.recordings.reader import Recording


def save(path: Path, lines: Iterable[bytes]) -> None:
    """The file is private, and appears only once it is whole and known to be readable."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", delete=False) as file:
        draft = Path(file.name)
        try:
            file.writelines(lines)
            file.flush()
            Recording(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
