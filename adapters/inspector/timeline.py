"""The rows of a run's timeline and agent tree that lie around one event."""

from collections.abc import Mapping
from dataclasses import dataclass

from tamago.adapters.inspector.moment import Moment
from tamago.adapters.inspector.outline import Outline, Span
from tamago.adapters.inspector.wording import is_quiet, step_summary
from tamago.application.ports import EventLog
from tamago.domain.agent.model import AskModel, ModelFailed
from tamago.domain.engine.events import Event, StepInterrupted
from tamago.domain.patterns.events import AgentFinished, AgentStarted
from tamago.domain.patterns.tree import Node, place_of

ROWS = 120
NARROWEST = 2.0
"""In percent of the run's time, so that an instant step still has a mark."""


@dataclass(frozen=True)
class StepRow:
    """A step in the timeline. `left` and `width` place its bar, in percent of the run's time."""

    span: Span
    kind: type[Event]
    summary: str
    wrong: bool
    quiet: bool
    seconds: float
    left: float
    width: float


@dataclass(frozen=True)
class Steps:
    """The steps shown. `earlier` and `later` are the versions of the nearest events left out."""

    rows: list[StepRow]
    earlier: int | None
    later: int | None


@dataclass(frozen=True)
class AgentRow:
    node: Node
    depth: int
    version: int
    begun: bool
    chosen: bool
    seconds: float


def steps(log: EventLog, outline: Outline, now: Moment) -> Steps:
    shown = _around(now.span.index, len(outline.spans))
    spans = outline.spans[shown.start : shown.stop]
    stubs = [outline.stub(version) for span in spans for version in span.versions]
    # A request holds the whole conversation, and its answer says more.
    entries = log.at([stub.position for stub in stubs if stub.kind is not AskModel])
    events = {entry.version: entry.event for entry in entries}
    return Steps(
        [_step_row(outline, span, events) for span in spans],
        outline.spans[shown.start - 1].first if shown.start else None,
        outline.spans[shown.stop].first if shown.stop < len(outline.spans) else None,
    )


def agents(outline: Outline, now: Moment, end: Moment) -> list[AgentRow]:
    """Gives the tree's rows. Later agents are there too, so it stands still under the slider."""
    owner = end.tree.owner(now.stub.address)
    places = list(end.agents)
    latest = {
        place_of(entry.address): entry.version
        for entry in outline.facts
        if type(entry.event) in (AgentStarted, AgentFinished)
    }
    rows = []
    for index in _around(places.index(owner.place) if owner else 0, len(places)):
        place = places[index]
        depth, node = now.agents.get(place) or end.agents[place]
        seconds = ((node.ended_at or now.at) - node.started_at).total_seconds()
        chosen = owner is not None and place == owner.place
        rows.append(AgentRow(node, depth, latest[place], place in now.agents, chosen, seconds))
    return rows


def _around(index: int, total: int) -> range:
    """Picks the rows to show. They move in strides, so that a step seldom shifts the list."""
    stride = ROWS // 3
    start = max(0, min((index // stride - 1) * stride, total - ROWS))
    return range(start, min(start + ROWS, total))


def _step_row(outline: Outline, span: Span, events: Mapping[int, Event]) -> StepRow:
    whole = outline.seconds(len(outline.stubs))
    began, ended = outline.seconds(span.first), outline.seconds(span.last or len(outline.stubs))
    width = max(100 * (ended - began) / (whole or 1), NARROWEST)
    own = [events[version] for version in span.versions if version in events]
    return StepRow(
        span,
        kind=outline.stub(span.first).kind,
        summary=step_summary(own),
        quiet=is_quiet(span.address, own),
        wrong=any(map(_wrong, own)),
        seconds=ended - began,
        left=min(100 * began / (whole or 1), 100 - width),
        width=width,
    )


def _wrong(event: Event) -> bool:
    failed = getattr(event, "status", "") == "failed" or not getattr(event, "ok", True)
    return failed or isinstance(event, ModelFailed | StepInterrupted)
