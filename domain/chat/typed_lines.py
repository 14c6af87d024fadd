"""Lines typed in the terminal's chat, which wait in the log until a run takes them."""

from typing import Literal

from tamago.domain.engine.events import Event


class LineTyped(Event):
    """Its stream's name is the line's id. `chat` names the lock that its process holds."""

    topic = "line.typed/1"
    input: str
    workspace: str
    approval: Literal["ask", "off"]
    chat: str


class LinesTaken(Event):
    """This run answers these lines. It outlasts `forget`, or they would be answered again."""

    topic = "lines.taken/1"
    kept = True
    sources: tuple[str, ...]


class LinesDropped(Event):
    """No run will answer these lines."""

    topic = "lines.dropped/1"
    kept = True
    sources: tuple[str, ...]
