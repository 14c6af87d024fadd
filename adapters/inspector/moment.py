"""The state of a run just after one of its events."""

from functools import cached_property

from tamago.adapters.inspector.outline import Outline, Span
from tamago.domain.agent.spending import Bill, Spending, spent_in
from tamago.domain.engine.events import RunEnded, RunForgotten, RunForked
from tamago.domain.patterns.project import Project, ProjectRead
from tamago.domain.patterns.shared_memory import MemoryShared, ShareMemory, share
from tamago.domain.patterns.tree import AgentTree, Node, place_of

SHARED_KEYS = 12


class Moment:
    def __init__(self, outline: Outline, version: int) -> None:
        self.version = version
        self.stub = outline.stub(version)
        self.at = outline.time(version)
        self.seconds = outline.seconds(version)
        self.span = outline.span_of(version)
        self._outline = outline
        # A fork did not pay for the answers that it copied.
        self.forked = next((e for e in outline.facts if type(e.event) is RunForked), None)
        copied = self.forked.version if self.forked else 0
        self._facts = [
            entry
            for entry in outline.facts
            if entry.version <= version
            and not (entry.version < copied and isinstance(entry.event, Bill))
        ]

    @cached_property
    def open(self) -> list[Span]:
        """The steps that are under way."""
        return [span for span in self._outline.spans if span.open_at(self.version)]

    @cached_property
    def status(self) -> str:
        if self._outline.stub(1).kind is RunForgotten:
            return "forgotten"
        for entry in reversed(self._facts):
            if type(entry.event) is RunEnded:
                return entry.event.status
        modes = {getattr(self._outline.stub(span.first).kind, "mode", "") for span in self.open}
        return "parked" if modes == {"wait"} else "running"

    @cached_property
    def spend(self) -> Spending:
        return spent_in(self._facts)

    @cached_property
    def tree(self) -> AgentTree:
        return AgentTree(self._facts if self.projects else ())

    @cached_property
    def agents(self) -> dict[str, tuple[int, Node]]:
        """The agents by place and in the order of the tree, each with its depth."""
        return {
            node.place: (depth, node) for root in self.tree.roots for depth, node in root.walk()
        }

    @cached_property
    def projects(self) -> dict[str, Project]:
        """The projects by the place that read each. A chat turn may start agents of several."""
        return {
            place_of(entry.address): entry.event.project
            for entry in self._facts
            if type(entry.event) is ProjectRead
        }

    @cached_property
    def shared(self) -> dict[str, str]:
        """The values that the agents share, under the keys that they used last."""
        keys = (e.event.key for e in reversed(self._facts) if type(e.event) is MemoryShared)
        held = {
            key: share(ShareMemory(verb="get", key=key), self._facts).held
            for key in sorted(list(dict.fromkeys(keys))[:SHARED_KEYS])
        }
        return {key: text for key, text in held.items() if text is not None}
