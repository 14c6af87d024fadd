"""A project's agent graph, as SVG, as Mermaid text, and as an outline for the terminal."""

import re
from collections.abc import Iterator, Mapping, Sequence

from tamago.adapters.graphs import Edge, Node, draw
from tamago.domain.patterns.project import ANY_KEY, BODY, Agent


class AgentGraph:
    """The agents and the routes between them. The first agent is drawn at the top."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        by_name = {agent.name: agent for agent in agents}
        self._edges = list(dict.fromkeys(e for agent in agents for e in _edges(agent, by_name)))
        named = dict.fromkeys(name for edge in self._edges for name in (edge.source, edge.target))
        self._nodes = [Node(agent.name, _note(agent)) for agent in agents]
        self._nodes += [Node(name) for name in named if name not in by_name]

    def svg(self) -> str:
        return draw(self._nodes, self._edges)

    def mermaid(self) -> str:
        ids = {node.name: f"n{number}" for number, node in enumerate(self._nodes)}
        lines = ["flowchart TD"]
        for node in self._nodes:
            name, note = _quoted(node.name), _quoted(node.note)
            shape = f'["{name}<br/>{note}"]' if note else f'(["{name}"])'
            lines.append(f"    {ids[node.name]}{shape}")
        for edge in self._edges:
            label = f'|"{_quoted(edge.label)}"|' if edge.label else ""
            lines.append(f"    {ids[edge.source]} -->{label} {ids[edge.target]}")
        return "\n".join(lines)

    def outline(self) -> str:
        lines = []
        for node in (node for node in self._nodes if node.note):
            lines.append(f"{node.name}  ({node.note})")
            edges = [edge for edge in self._edges if edge.source == node.name]
            for edge in edges:
                branch = "└" if edge is edges[-1] else "├"
                lines.append(
                    f"  {branch}─{f' {edge.label} ' if edge.label else ''}─▶ {edge.target}"
                )
        return "\n".join(lines)


def _note(agent: Agent) -> str:
    steps = ", ".join(prompt.name for prompt in agent.prompts if prompt.name != BODY)
    skills = ", ".join(dict.fromkeys(name for prompt in agent.prompts for name in prompt.uses))
    return agent.pattern + (f": {steps}" if steps else "") + (f"; uses {skills}" if skills else "")


def _edges(agent: Agent, agents: Mapping[str, Agent]) -> Iterator[Edge]:
    for member in agent.members:
        yield Edge(agent.name, member, "debater" if agent.judge else "worker")
    if agent.judge:
        yield Edge(agent.name, agent.judge, "judge")
    if agent.initial:
        yield Edge(agent.name, agent.initial, "initial")
    for state in agent.states:
        for route in state.routes:
            # A marker belongs to its own machine, though others may have one of the same name.
            end = f"{agent.name}: {route.target or 'end'}"
            always = route.key == ANY_KEY and len(state.routes) == 1
            target = route.target if route.target in agents else end
            yield Edge(state.name, target, "" if always else route.key)


def _quoted(text: str) -> str:
    return re.sub(r'["<>&#`|\\\x00-\x1f]', lambda match: f"#{ord(match[0])};", text)
