"""Puts a recording on disk."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tamago.adapters.drafts import drafted
from tamago.adapters.recordings.reader import Recording
from tamago.adapters.recordings.writer import FORMAT
from tamago.domain.errors import TamagoError, UsageError


def save(path: Path, lines: Iterable[bytes]) -> None:
    """Writes a private file, which appears only once it is whole and known to be readable."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafted(path, lines) as draft:
        Recording(draft)


def require_room(path: Path, database: str, *, force: bool) -> None:
    """Refuses to replace anything but an earlier recording, unless it is forced to.

    A file named like the `database` is refused in any folder, since with `--from` the open
    database is only a scratch one.
    """
    if path.name.startswith(database):
        raise UsageError(f"{path} is the database, or has its name. Give another file.")
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a file. Give a name such as run.jsonl, or -.")
    if path.exists() and not force:
        with path.open("rb") as file:
            if (start := file.read(100)) and FORMAT.encode() not in start:
                raise UsageError(f"{path} exists and is not a recording. --force replaces it.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns an error of the disk into one that names the file."""
    try:
        yield
    except OSError as error:
        raise TamagoError(f"Cannot write {path}: {error.strerror}.") from None
