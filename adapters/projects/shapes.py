"""What each pattern asks of an agent's folder."""

from typing import Literal, NamedTuple

from tamago.domain.patterns.project import Pattern


class Shape(NamedTuple):
    """The body, step files and fields of a pattern, and the `key` that it always ends with."""

    body: Literal["oneshot", "react", None] = None
    steps: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    key: str = ""


SHAPES: dict[Pattern, Shape] = {
    "oneshot": Shape("oneshot", key="result"),
    "react": Shape("react"),
    "fsm": Shape(fields=("initial", "states")),
    "parallel": Shape(fields=("workers",), key="parallel"),
    "scatter": Shape("react", ("reduce",), ("worker",)),
    "critic": Shape(None, ("draft", "critique", "refine"), key="done"),
    "reflexion": Shape(None, ("act", "reflect"), key="done"),
    "constitutional": Shape("oneshot", ("critique", "revise"), key="done"),
    "chain-of-verification": Shape("oneshot", ("verify", "check", "revise"), key="done"),
    "plan-execute": Shape("oneshot", ("execute", "verify"), key="done"),
    "debate": Shape(fields=("agents", "rounds", "judge")),
    "best-of-n": Shape("react", ("judge",), ("n",), key="done"),
    "human": Shape("react", ("resume",)),
}

EXAMPLES = {
    "initial": "initial: STATE",
    "states": "states: with a line for each state below it",
    "workers": "workers: [AGENT, AGENT]",
    "worker": "worker: AGENT",
    "agents": "agents: [AGENT, AGENT]",
    "rounds": "rounds: 2",
    "judge": "judge: AGENT",
    "n": "n: 3",
}
