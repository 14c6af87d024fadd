"""The fold of a run's events into its agents, and the path that each FSM took."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from tamago.domain.agent.model import ModelAnswered
from tamago.domain.engine.events import Entry
from tamago.domain.messages import Usage
from tamago.domain.patterns.events import AgentFinished, AgentStarted, StateChanged


def place_of(address: str) -> str:
    """Gives the place that holds a step, or the agent that holds a place."""
    return address.rpartition("/")[0]


def final_value(entries: Sequence[Entry]) -> str:
    """Gives the value of a finished task alone. In the run's output, notices may follow it."""
    return next(e.event.value for e in reversed(entries) if isinstance(e.event, AgentFinished))


@dataclass
class Node:
    """An agent or a step. Tokens and cost include those of its children."""

    place: str
    name: str
    pattern: str
    input: str
    started_at: datetime
    ended_at: datetime | None = None
    status: Literal["running", "finished", "failed", "stopped"] = "running"
    key: str = ""
    value: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    transitions: list[StateChanged] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)

    @property
    def label(self) -> str:
        """Its name among its siblings, such as `2:review` or `writer[3]`."""
        return self.place.rpartition("/")[2]

    @property
    def state(self) -> str:
        """An FSM's current state, or its last."""
        return next((each.target for each in reversed(self.transitions) if each.target), "")

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Node"]]:
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)


class AgentTree:
    """The agents of a run, as a tree. A chat turn may have several roots, or none."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.roots: list[Node] = []
        self._nodes: dict[str, Node] = {}
        for entry in entries:
            self.apply(entry)

    def apply(self, entry: Entry) -> None:
        event, place = entry.event, place_of(entry.address)
        node = self._nodes.get(place)
        match event:
            case AgentStarted():
                parent = self._nodes.get(place_of(place))
                node = Node(place, event.name, event.pattern, event.input, entry.at)
                self._nodes[place] = node
                (parent.children if parent else self.roots).append(node)
            case AgentFinished() if node:
                node.status, node.key, node.value = event.status, event.key, event.value
                node.ended_at = entry.at
            case StateChanged() if node:
                node.transitions.append(event)
            case ModelAnswered():
                self._charge(place, event.answer.usage, event.cost or 0.0)

    def owner(self, address: str) -> Node | None:
        """Gives the innermost agent or step that a step belongs to."""
        while address and address not in self._nodes:
            address = place_of(address)
        return self._nodes.get(address)

    def _charge(self, place: str, usage: Usage, cost: float) -> None:
        while node := self._nodes.get(place):
            node.input_tokens += usage.input
            node.output_tokens += usage.output
            node.cost += cost
            place = place_of(place)
