"""fsm: each state is an agent, whose key chooses the next state."""

from tamago.domain.errors import Failed
from tamago.domain.patterns.events import StateChanged
from tamago.domain.patterns.loops import DONE, Keys, Outcome
from tamago.domain.patterns.project import ANY_KEY, State
from tamago.domain.patterns.scope import Scope

MAX_STEPS = 50


async def fsm(scope: Scope, task: str) -> Outcome:
    states = {state.name: state for state in scope.agent.states}
    state, outcome, steps = states[scope.agent.initial], Outcome(DONE, task), 0
    scope.flow.note(StateChanged(target=state.name))
    while scope.project.agent(state.name):
        if steps == MAX_STEPS:
            raise Failed(
                f"{scope.agent.name} took {MAX_STEPS} steps without ending; "
                f"its next state was {state.name}."
            )
        steps += 1
        keys = _routable(scope, state)
        outcome = await scope.at(f"{steps}:{state.name}", keys).run(state.name, outcome.value)
        if not state.routes:
            break
        route = state.route(outcome.key)
        if route is None:
            raise Failed(
                f"In {scope.agent.name}, the state {state.name} finished with the key "
                f"{outcome.key!r}, but only routes {keys}."
            )
        scope.flow.note(StateChanged(source=state.name, key=outcome.key, target=route.target))
        if not route.target:
            break
        state = states[route.target]
    return outcome


def _routable(scope: Scope, state: State) -> Keys:
    """Gives the keys that a state may finish with.

    One that ends this machine goes on to route the machine around it.
    """
    if not state.routes:
        return scope.keys
    words = [route.key for route in state.routes if route.key != ANY_KEY]
    otherwise = state.route(ANY_KEY)
    if otherwise is None:
        return Keys(closed=True).plus(words)
    return (Keys() if scope.project.agent(otherwise.target) else scope.keys).plus(words)
