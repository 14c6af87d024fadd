"""The files that a guest sends in private. They stay in the log, and out of the workspace."""

from typing import NamedTuple

from tamago.domain.engine.events import Event

LARGEST_KEPT = 20_000_000
MOST_KEPT_IN_ALL = 200_000_000
"""The bytes of one person's files."""


class FileReceived(Event):
    topic = "chat.file-received/1"
    name: str
    data: bytes


class ReceivedFile(NamedTuple):
    """A guest's file: the `position` of its event, and the `run` that it came with."""

    position: int
    run: str
    name: str
    size: int
