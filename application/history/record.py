"""All that a rerun starts from: runs, their edges and their past."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from tamago.application.background.delegating import delegated_by
from tamago.application.edges import Edges
from tamago.application.engine.scanning import oldest_first
from tamago.application.ports import EventLog
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.engine.events import Entry, Event, RunForgotten
from tamago.domain.history.edges import Edge
from tamago.domain.history.past import Past, recalled_in, shareable_past
from tamago.domain.history.quotes import sources_of
from tamago.domain.history.secret_files import secrets_shown
from tamago.domain.history.shared_files import with_files_masked
from tamago.domain.history.sharing import SharingRedactor, shareable, shareable_edges
from tamago.domain.redaction import Redactor


@dataclass(frozen=True, repr=False)
class RecordedRuns:
    """`past` is None for a recording from before there were any.

    It has no `repr`, since `asyncio.run` takes that of a result, and this one would be huge.
    """

    runs: Sequence[Sequence[Entry]]
    edges: Sequence[Edge] = field(default_factory=list)
    past: Past | None = None

    @cached_property
    def _by_stream(self) -> dict[str, list[Edge]]:
        grouped = defaultdict(list)
        for edge in self.edges:
            grouped[edge.stream].append(edge)
        return grouped

    def edges_of(self, stream: str) -> list[Edge]:
        return self._by_stream.get(stream, [])

    def after(self, earlier: Past | None) -> "RecordedRuns":
        """Puts the past of the recording that these runs came from before their own."""
        if not (earlier and self.past):
            return replace(self, past=None)
        entries = sorted([*earlier.entries, *self.past.entries], key=lambda entry: entry.at)
        return replace(self, past=Past(entries, earlier.whole and self.past.whole))

    def shareable(self, redactor: Redactor) -> "RecordedRuns":
        """Gives what of it may leave the machine in a recording."""
        every = [*chain(*self.runs), *(self.past.entries if self.past else ())]
        redactor = SharingRedactor([*redactor.secrets, *secrets_shown(every)], every)
        runs, edges = with_files_masked(
            [shareable(entries, redactor) for entries in self.runs],
            shareable_edges(self.runs, self.edges, redactor),
        )
        if self.past is None:
            return RecordedRuns(runs, edges)
        entries = [replace(entry, event=redactor.value(entry.event)) for entry in self.past.entries]
        return RecordedRuns(
            runs, edges, shareable_past(Past(entries, self.past.whole), recalled_in(runs))
        )


def with_tasks(log: EventLog, runs: Iterable[str]) -> list[str]:
    """Adds each run's delegated tasks. They go before it, so that the last run stays the last."""
    families = ((*delegated_by(log, log.stream(run)), run) for run in runs)
    return list(dict.fromkeys(chain.from_iterable(families)))


def edges_around(edges: Edges, runs: Iterable[Sequence[Entry]]) -> list[Edge]:
    """Gives the edges of runs, and of the messages that they answered."""
    streams = (stream for run in runs for stream in (*sorted(sources_of(run)), run[0].stream))
    return edges.of(list(dict.fromkeys(streams)))


def past_in(log: EventLog, runs: Sequence[Sequence[Entry]], kinds: Collection[type[Event]]) -> Past:
    """Reads the events of these `kinds` that other streams had recorded before the runs' end."""
    own, channels = {run[0].stream for run in runs}, {run[0].channel for run in runs}
    seen = {memory.id for each in recalled_in(runs) for memory in each.window} - own
    upto = max(run[-1].position for run in runs)
    found = {
        entry.position: entry
        for entry in oldest_first(log, (*kinds, RunForgotten), upto=upto)
        if (entry.channel in channels or entry.stream in seen) and entry.stream not in own
    }
    # Transcripts are large, so only those of the windows' turns are read.
    for stream in seen:
        found |= {e.position: e for e in log.stream(stream) if isinstance(e.event, TranscriptKept)}
    entries = [found[position] for position in sorted(found)]
    return Past(entries, not any(isinstance(entry.event, RunForgotten) for entry in entries))
