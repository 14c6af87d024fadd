"""scatter: the body splits the task, a worker takes each item, and `reduce` joins them."""

from tamago.domain.patterns.lists import items_in
from tamago.domain.patterns.loops import Outcome
from tamago.domain.patterns.project import BODY, same_key
from tamago.domain.patterns.scope import Branch, Scope, agent_named
from tamago.domain.text import brief

FAN_OUT = "parallel"


async def scatter(scope: Scope, task: str) -> Outcome:
    mapped = await scope.at("map", scope.keys.plus([FAN_OUT])).step(BODY, task)
    if not same_key(mapped.key, FAN_OUT):
        return mapped
    (worker,) = scope.agent.members
    items = items_in(mapped.value)
    values = await scope.at_once(
        [Branch(f"{worker}[{n}]", agent_named(worker), item) for n, item in enumerate(items, 1)]
    )
    titles = (f"{n}. {brief(item)}" for n, item in enumerate(items, 1))
    results = scope.sections(zip(titles, values, strict=True))
    text = scope.say("scatter-reduce", task=task, results=results)
    return await scope.at("reduce", scope.keys).step("reduce", text)
