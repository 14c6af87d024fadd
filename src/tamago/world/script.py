"""A recorded run as a rerun follows it."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from datetime import timedelta

from tamago.application.history.recorded_steps import RecordedSteps
from tamago.domain.engine.events import Event
from tamago.domain.history.differences import Side
from tamago.domain.history.edges import FileRead, LookedUp

INSTANT = timedelta(milliseconds=50)
"""Times that are no further apart than this count as the same moment."""

Perform = Callable[[], Awaitable[Event]]
"""Has today's code take a step."""

Attempt = Callable[[], Awaitable[Event | None]]
"""The same, or gives None if the record has to answer after all."""


@dataclass
class Script:
    """A recorded run, and how much of its surroundings the world has.

    `memories` are the ids of the records in the scratch log, if it has all of the channel's.
    With `has_results` it also has all that their tools showed, which a search looks through.
    """

    side: Side
    is_fork: bool
    has_updates: bool
    has_window: bool
    has_results: bool
    memories: Collection[str] | None
    steps: RecordedSteps
    met_summary: bool = False
    """Whether a summary was made while it read its memory. Either may have come first."""
    gaps: set[str] = field(default_factory=set)
    """The layers at which today's code was passed by, for want of an edge."""
    written: dict[str, bytes] = field(default_factory=dict)

    def files_read(self, at: str) -> list[FileRead]:
        return [edge for edge in self.side.edges if edge.step == at and isinstance(edge, FileRead)]

    def lookups_at(self, at: str) -> LookedUp | None:
        """Gives the lookups of a step's last try, which gave its result."""
        edges = reversed(self.side.edges)
        return next((e for e in edges if e.step == at and isinstance(e, LookedUp)), None)
