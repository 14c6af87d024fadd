"""How a model says that it has nothing to say, and how a reply that repeats itself is noticed."""

import re

NO_REPLY = "NO_REPLY"

_MARK = re.compile(
    rf"^[ \t*_`\"'(\[<]*{NO_REPLY}[ \t\r*_`\"'.)\]>/]*$", re.IGNORECASE | re.MULTILINE
)


def spoken(reply: str) -> str:
    """Gives a reply without its NO_REPLY line. Any words beside that line are still said."""
    return _MARK.sub("", reply).strip() if _MARK.search(reply) else reply


def same_words(one: str, other: str) -> bool:
    return one.split() == other.split()


class Repeats:
    """Holds back streamed text for as long as it only repeats one of the turn's remarks."""

    def __init__(self) -> None:
        self.remarks: list[str] = []
        self._held: str | None = ""
        """It is None once this reply has said something new."""

    def begin_reply(self) -> None:
        self._held = ""

    def news(self, piece: str) -> str:
        """Gives what may be shown now that this piece has come."""
        if self._held is None:
            return piece
        text = self._held + piece
        repeats = any(remark.startswith(text.strip()) for remark in self.remarks)
        self._held = text if repeats else None
        return "" if repeats else text
