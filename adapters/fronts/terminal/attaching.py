"""Files of this machine, attached to a message in the terminal."""

import shlex
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tamago.application.chat.attachments import LARGEST_FILE
from tamago.domain.chat.incoming import HOST, Attachment
from tamago.domain.errors import UsageError
from tamago.domain.text import brief


def attached(paths: Iterable[str]) -> tuple[Attachment, ...]:
    """Checks the files now, so that a wrong path costs no turn. The turn reads them."""
    return tuple(map(_attachment, paths))


def attached_in(argument: str) -> tuple[Attachment, ...]:
    """Reads one path as it stands, or several as a shell would, which is how they are dropped."""
    try:
        return attached([argument])
    except UsageError:
        with suppress(ValueError):
            return attached(shlex.split(argument))
        raise


def _attachment(typed: str) -> Attachment:
    try:
        path = Path(typed).expanduser().absolute()
        status = path.stat()
    except (OSError, RuntimeError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "It is not a path"
        raise UsageError(f"Cannot attach {brief(typed, 300)}: {reason}.") from None
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(f"Cannot attach {path}: It is not a regular file.")
    if status.st_size > LARGEST_FILE:
        raise UsageError(f"Cannot attach {path}: It is larger than {LARGEST_FILE:,} bytes.")
    return Attachment(front=HOST, kind="document", file_id=str(path), name=path.name)
