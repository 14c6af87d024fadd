"""Draws a run's FSMs with the paths that they have taken."""

from collections.abc import Sequence
from dataclasses import dataclass

from tamago.adapters.graphs import Edge, Node, draw
from tamago.adapters.inspector.moment import Moment
from tamago.domain.patterns.events import StateChanged
from tamago.domain.patterns.project import ANY_KEY, Agent, Project, Route, State
from tamago.domain.patterns.tree import place_of

STOP = "(stop)"
MOST = 3


@dataclass(frozen=True)
class Machine:
    label: str
    picture: str
    path: list[str]


def machines(now: Moment, end: Moment) -> list[Machine]:
    """Draws the FSMs around the event, or else the run's first ones, as they stood then."""
    every = [node for _, node in end.agents.values() if node.pattern == "fsm"]
    around = [node for node in every if now.stub.address.startswith(node.place + "/")]
    drawn = []
    for node in around[-MOST:] or every[:MOST]:
        root = next(
            root for root in end.tree.roots if (node.place + "/").startswith(root.place + "/")
        )
        project = end.projects.get(place_of(root.place))
        if project and (agent := project.agent(node.name)):
            transitions = now.agents[node.place][1].transitions if node.place in now.agents else []
            path = [transition.target or STOP for transition in transitions]
            drawn.append(Machine(node.label, _picture(project, agent, transitions, path), path))
    return drawn


def _picture(
    project: Project, agent: Agent, transitions: Sequence[StateChanged], path: Sequence[str]
) -> str:
    states = {state.name: state for state in agent.states}
    taken = {
        (transition.source, states[transition.source].route(transition.key))
        for transition in transitions
        if transition.source in states
    }
    edges = [
        Edge(
            state.name,
            route.target or STOP,
            _label(state, route),
            "taken" * ((state.name, route) in taken),
        )
        for state in agent.states
        for route in state.routes
    ]
    nodes = []
    for name in dict.fromkeys([agent.initial, *states, *(edge.target for edge in edges)]):
        runs = project.agent(name)
        style = "current" if name in path[-1:] else "taken" * (name in path)
        nodes.append(Node(name, runs.pattern if runs else "", style))
    return draw(nodes, edges)


def _label(state: State, route: Route) -> str:
    """Gives the word on an arrow. A state that always goes on needs none."""
    return "" if route.key == ANY_KEY and len(state.routes) == 1 else route.key
