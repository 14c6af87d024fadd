"""Reads and checks the states of an FSM."""

from collections.abc import Callable, Iterable

from tamago.adapters.projects.problems import Field, suggestion
from tamago.domain.patterns.project import ANY_KEY, Route, State, same_key


def read_states(front: Field) -> tuple[State, ...]:
    entries = front["states"].table()
    states = {
        name: State(name=name, routes=_routes(entry, entries)) for name, entry in entries.items()
    }
    initial = front["initial"].text()
    if initial in states:
        _check_paths(initial, states, entries)
    elif initial and states:
        _no_such_state(front["initial"], initial, states)
    return tuple(states.values())


def _routes(entry: Field, states: dict[str, Field]) -> tuple[Route, ...]:
    if isinstance(entry.value, str):
        pairs = [(ANY_KEY, entry)]
    else:
        pairs = [pair for item in entry.items() for pair in item.table().items()]
    routes: list[Route] = []
    for key, field in pairs:
        target = field.text()
        if target and target not in states:
            _no_such_state(field, target, states)
        if any(same_key(key, route.key) for route in routes):
            field.report(f"The key {key} is routed twice. Remove this one.", "warning")
        else:
            routes.append(Route(key=key.strip(), target=target))
    return tuple(routes)


def _no_such_state(field: Field, name: str, states: Iterable[str]) -> None:
    field.report(f"There is no state {name}.{suggestion(name, states) or ' Add it under states.'}")


def _check_paths(initial: str, states: dict[str, State], entries: dict[str, Field]) -> None:
    targets = {name: [route.target for route in state.routes] for name, state in states.items()}
    sources: dict[str, list[str]] = {}
    for name, onward in targets.items():
        # A target that is no state has been reported, and here counts as a way out.
        for target in onward or [""]:
            sources.setdefault(target if target in states else "", []).append(name)
    reached = _closure(initial, lambda name: targets.get(name, []))
    ending = _closure("", lambda name: sources.get(name, []))
    for name, entry in entries.items():
        if name not in reached:
            advice = "Route a key to it, or remove it."
            entry.report(f"The state {name} is unreachable from {initial}. {advice}", "error")
        elif name not in ending and (name == initial or initial in ending):
            advice = "Route a key to ~ or to a terminal state."
            text = f"There is no way to end from the state {name}. {advice}"
            entry.report(text, "fatal" if name == initial else "error")


def _closure(start: str, onward: Callable[[str], list[str]]) -> set[str]:
    found, waiting = {start}, [start]
    while waiting:
        fresh = set(onward(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found
