"""Says where in the code a bug was met."""

import traceback
from pathlib import PurePath


def place_of_crash(error: BaseException) -> str:
    """Gives the file, line and function that raised, without the folders that name a user."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{'/'.join(PurePath(frame.filename).parts[-2:])}, line {frame.lineno}, in {frame.name}"
