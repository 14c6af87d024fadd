"""Replaces a file in one step, so that no reader or crash ever finds half of it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def drafted(path: Path, chunks: Iterable[bytes]) -> Iterator[Path]:
    """Writes a private draft beside `path`, and gives it to be checked or to get its mode.

    It then takes the place of `path`. After an error it is removed instead.
    """
    draft = path.with_name(f".tamago-{os.urandom(6).hex()}")
    try:
        draft.touch(0o600, exist_ok=False)
        with draft.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
