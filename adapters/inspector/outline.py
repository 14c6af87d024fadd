"""The shape of a run without its content, which is quick to read however long the run is."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Lock

from cachetools import LRUCache

from tamago.adapters.store.log import SqliteLog
from tamago.adapters.store.mapper import Stub
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.agent.spending import SearchBilled
from tamago.domain.engine.events import Effect, Entry, RunEnded, RunForked
from tamago.domain.patterns.debugging import AgentReviewed
from tamago.domain.patterns.events import AgentFinished, AgentStarted, StateChanged
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.patterns.shared_memory import MemoryShared

KEPT = 8
"""How many runs' outlines stay in memory."""

_AGENTS = {ProjectRead, AgentStarted, AgentFinished, AgentReviewed, StateChanged, MemoryShared}
_FACTS = {RunEnded, RunForked, SearchBilled, *_AGENTS}


@dataclass(slots=True)
class Span:
    """A step, or an event outside any step. `first` and `last` are the versions of its events.

    `last` is None while it has no result.
    """

    index: int
    address: str
    first: int
    last: int | None

    @property
    def versions(self) -> list[int]:
        return sorted({self.first, self.last or self.first})

    def open_at(self, version: int) -> bool:
        return self.first <= version and (self.last is None or self.last > version)


@dataclass(frozen=True)
class Outline:
    """A run's events as stubs, its steps, and the few `facts` that its state is folded from."""

    stubs: list[Stub] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    facts: list[Entry] = field(default_factory=list)

    def stub(self, version: int) -> Stub:
        return self.stubs[version - 1]

    def time(self, version: int) -> datetime:
        return _time(self.stub(version))

    def seconds(self, version: int) -> float:
        """Gives the seconds from the run's start to an event."""
        return (self.stub(version).milliseconds - self.stub(1).milliseconds) / 1000

    def span_of(self, version: int) -> Span:
        address = self.stub(version).address
        begun = self.spans[: bisect_right(self.spans, version, key=lambda span: span.first)]
        return next(span for span in reversed(begun) if span.address == address)


class Outlines:
    """Reads only what a run has added since it was last looked at."""

    def __init__(self, log: SqliteLog) -> None:
        self._log = log
        self._known: LRUCache[str, Outline] = LRUCache(KEPT)
        self._erasures = 0
        self._lock = Lock()

    def of(self, run: str) -> Outline:
        with self._lock:
            if (erasures := self._log.erasures()) != self._erasures:
                self._known, self._erasures = LRUCache(KEPT), erasures
            outline = self._known.get(run) or Outline()
            if fresh := self._log.skim(run, len(outline.stubs)):
                stubs = outline.stubs + fresh
                facts = self._facts(run, fresh, len(outline.stubs))
                outline = Outline(stubs, _spans(stubs), outline.facts + facts)
            self._known[run] = outline
            return outline

    def _facts(self, run: str, stubs: Sequence[Stub], after: int) -> list[Entry]:
        facts = self._log.at([stub.position for stub in stubs if stub.kind in _FACTS])
        facts += [
            _charge(run, version, stub)
            for version, stub in enumerate(stubs, after + 1)
            if stub.kind is ModelAnswered
        ]
        return sorted(facts, key=lambda entry: entry.version)


def _spans(stubs: Sequence[Stub]) -> list[Span]:
    spans: list[Span] = []
    steps: dict[str, Span] = {}
    for version, stub in enumerate(stubs, 1):
        span = steps.get(stub.address) if stub.address else None
        if span is None:
            span = steps[stub.address] = Span(len(spans), stub.address, version, None)
            spans.append(span)
        span.last = None if stub.address and issubclass(stub.kind, Effect) else version
    return spans


def _charge(run: str, version: int, stub: Stub) -> Entry:
    """Gives an answer with only its tokens and cost, which lie in the event's own row."""
    answer = {"message": {}, "usage": stub.fields["answer"].get("usage", {})}
    fields = {"model": "", "answer": answer, "cost": stub.fields.get("cost")}
    event = ModelAnswered.model_validate(fields)
    return Entry(run, version, "", _time(stub), stub.address, event, stub.position)


def _time(stub: Stub) -> datetime:
    return datetime.fromtimestamp(stub.milliseconds / 1000, UTC)
