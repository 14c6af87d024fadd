"""debate: all agents argue at once in each round, and a judge sees everything."""

from tamago.domain.patterns.loops import Outcome
from tamago.domain.patterns.parallel import labelled_agents
from tamago.domain.patterns.scope import Branch, Scope, agent_named


async def debate(scope: Scope, task: str) -> Outcome:
    debaters = labelled_agents(scope.agent.members)
    said: list[tuple[str, str]] = []
    for number in range(1, scope.agent.count + 1):
        rounds, branches = scope.sections(said), []
        for label, name in debaters.items():
            text = scope.say("debate-round", task=task, rounds=rounds, name=label, round=number)
            branches.append(Branch(f"{number}:{label}", agent_named(name), text if said else task))
        titles = (f"Round {number}: {label}" for label in debaters)
        said += zip(titles, await scope.at_once(branches), strict=True)
    text = scope.say("debate-judge", task=task, rounds=scope.sections(said))
    return await scope.at(scope.agent.judge, scope.keys).run(scope.agent.judge, text)
