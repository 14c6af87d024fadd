"""The running summary of a conversation: which one a turn sees, and when the next is due.

A pause may come after any turn, and cuts the window back. So a summary is made as soon as the
smallest window would lack a turn, while the provider still caches them all. It is first shown when
a turn that it covers has left, so it changes only together with the window.
"""

from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from tamago.domain.memory.records import ANCESTOR_LEVELS, LARGEST_WINDOW, LATEST, Memory

LONGEST_BACKLOG = 300
"""The most turns that are summarized in arrears, as after an upgrade, an import or `forget`."""

LATEST_SUMMARIES = 3
"""How many a turn reads. The largest window holds all the turns of two."""


class Summary(NamedTuple):
    """A summary. `id` is the run that made it, and `turns` are those it added to its base."""

    id: str
    text: str
    turns: tuple[str, ...]
    has_base: bool
    guest: bool
    """Whether a guest may see it, since it was made of nothing that only an owner is shown."""

    @property
    def quoted(self) -> Memory:
        """The summary as another run records it, with the id by which `forget` finds it."""
        return Memory(id=self.id, input="", output=self.text)


class Thread(NamedTuple):
    """A conversation's latest summaries, newest first, and the turns since."""

    summaries: tuple[Summary, ...] = ()
    backlog: tuple[str, ...] = ()
    """The ids of the records that no summary covers, oldest first."""

    @property
    def latest(self) -> Summary | None:
        return self.summaries[0] if self.summaries else None

    @property
    def held(self) -> int:
        """How many records the window keeps at least, since no summary has them yet."""
        return len(self.backlog) if len(self.backlog) <= LARGEST_WINDOW else 0

    def shown_with(self, window: Collection[str]) -> Summary | None:
        """Gives the summary that goes before these records: the newest that adds to them."""
        for summary in self.summaries:
            if not all(turn in window for turn in summary.turns):
                return summary
        return self.summaries[-1] if self.summaries and self.summaries[-1].has_base else None

    def turns_after(self, shown: Summary | None) -> tuple[str, ...]:
        """Gives the records that newer summaries add to the one `shown`, and then the backlog."""
        newer = list(takewhile(lambda summary: summary != shown, self.summaries))
        covered = (turn for summary in reversed(newer) for turn in summary.turns)
        return (*dict.fromkeys(covered), *self.backlog)

    def leaves_out(self, window: Collection[str]) -> bool:
        """Tells whether some turn is neither in the window nor in a summary."""
        return any(turn not in window for turn in self.backlog)

    def is_due(self, under_way: int = 0) -> bool:
        """Tells whether the smallest window would lack a turn, one turn after those `under_way`.

        Looking a turn ahead gives the model that long to write the summary.
        """
        return len(self.backlog) + under_way + 1 > LATEST + ANCESTOR_LEVELS
