"""Creates the config folder on a first start."""

import os
from pathlib import Path

from tamago.domain.errors import UsageError

STARTER = Path(__file__).with_name("starter")
STAMP = ".started"
"""Once this is there no starter file is written again, so a deleted one stays deleted."""


def prepare_config_folder(folder: Path) -> None:
    try:
        if not (folder / STAMP).exists():
            _furnish(folder)
    except OSError as error:
        reason = "It is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(
            f"Cannot use {error.filename or folder} for the config folder: {reason}. "
            "Fix that, or set TAMAGO_CONFIG_BASE to another folder."
        ) from None


def _furnish(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid == os.getuid() and not any(folder.iterdir()):
        folder.chmod(0o700)
    for source in STARTER.rglob("*.md"):
        copy = folder / source.relative_to(STARTER)
        # The user's own may be in other letters, or a skill in the other format.
        if {copy.name.lower(), "skill.md"} & {own.name.lower() for own in copy.parent.glob("*")}:
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, since another first start may be reading it already.
        draft = copy.with_name(f".{os.urandom(6).hex()}")
        draft.write_bytes(source.read_bytes())
        draft.replace(copy)
    (folder / STAMP).touch()
