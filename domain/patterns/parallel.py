"""parallel: every worker gets the same input at once."""

import json

from tamago.domain.patterns.loops import Outcome
from tamago.domain.patterns.scope import Branch, Scope, agent_named


async def parallel(scope: Scope, task: str) -> Outcome:
    workers = labelled_agents(scope.agent.members)
    values = await scope.at_once(
        [Branch(label, agent_named(name), task) for label, name in workers.items()]
    )
    by_name = dict(zip(workers, values, strict=True))
    return Outcome("parallel", json.dumps(by_name, ensure_ascii=False))


def labelled_agents(names: tuple[str, ...]) -> dict[str, str]:
    """Gives each agent a label of its own, since one may be listed twice."""
    labelled: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        labelled[f"{name}[{number}]" if name in labelled else name] = name
    return labelled
