"""The running summary of a conversation: which one a turn sees, and when the next is due.

A summary is made shortly before the window is cut, while the provider still caches all of it. It
is first shown when a turn that it covers has left, so it changes only together with the window.
"""

from collections.abc import Collection
from typing import NamedTuple

from tamago.domain.memory.records import ANCESTOR_LEVELS, LARGEST_WINDOW, Memory, latest_count

LONGEST_BACKLOG = 300
"""The most turns that are summarized in arrears, as after an upgrade, an import or `forget`."""


class Summary(NamedTuple):
    """`id` is that of the run that made it, and `turns` are those that it added to its base."""

    id: str
    text: str
    turns: tuple[str, ...]
    guest: bool
    """Whether a guest may see it, since it was made of nothing that only an owner is shown."""

    @property
    def quoted(self) -> Memory:
        """The summary as another run records it, with the id by which `forget` finds it."""
        return Memory(id=self.id, input="", output=self.text)


class Thread(NamedTuple):
    """A conversation's latest summary, the one that it was built on, and the turns since."""

    latest: Summary | None = None
    base: Summary | None = None
    backlog: tuple[str, ...] = ()
    """The ids of the records that no summary covers, oldest first."""
    stretch: int = 0
    """The turns of busy conversation so far, which set the size of the window."""

    @property
    def held(self) -> int:
        """How many records the window keeps at least, since no summary has them yet."""
        return len(self.backlog) if len(self.backlog) <= LARGEST_WINDOW else 0

    def shown_with(self, window: Collection[str]) -> Summary | None:
        """Gives the summary that goes before these records."""
        early = self.latest and all(turn in window for turn in self.latest.turns)
        return self.base if early else self.latest

    def leaves_out(self, window: Collection[str]) -> bool:
        """Tells whether some turn is neither in the window nor in a summary."""
        return any(turn not in window for turn in self.backlog)

    def is_due(self, under_way: int = 0) -> bool:
        """Tells whether one of the next two windows, after the turns `under_way`, would lack one.

        Looking at two gives the model a whole turn's time to write the summary.
        """
        return any(
            len(self.backlog) + ahead > latest_count(self.stretch + ahead) + ANCESTOR_LEVELS
            for ahead in (under_way, under_way + 1)
        )
