"""Checks that an FSM routes the keys that no model can be asked to correct."""

from collections.abc import Mapping

from tamago.adapters.projects.problems import Field
from tamago.adapters.projects.shapes import SHAPES
from tamago.domain.patterns.project import ANY_KEY, Agent

KeysByAgent = Mapping[str, set[str]]


def fixed_keys(agent: Agent, held: KeysByAgent) -> set[str]:
    """Gives the keys that an agent can end with unasked. `held` has those of its members."""
    keys = {SHAPES[agent.pattern].key, *held.get(agent.judge, ())} - {""}
    if any(prompt.name == "reduce" and not prompt.react for prompt in agent.prompts):
        keys.add(SHAPES["oneshot"].key)
    for state in agent.states:
        ending = [route for route in state.routes if route.target not in held]
        keys |= {route.key for route in ending if route.key != ANY_KEY}
        own = held.get(state.name, ())
        keys |= {key for key in own if not state.routes or state.route(key) in ending}
    return keys


def check_routes(
    machine: Agent, front: Field, agents: Mapping[str, Agent], held: KeysByAgent
) -> None:
    for state in machine.states:
        for key in held.get(state.name, ()):
            if state.routes and state.route(key) is None:
                always = SHAPES[agents[state.name].pattern].key
                verb = "always finishes" if always else "can finish"
                text = f"{state.name} {verb} with the key {key}. Add a route for it."
                front["states"].table()[state.name].report(text, "error" if always else "warning")
