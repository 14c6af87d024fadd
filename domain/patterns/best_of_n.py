"""best-of-n: the body runs n times at once, and a judge sees all the results."""

from tamago.domain.patterns.loops import DONE, Outcome
from tamago.domain.patterns.project import BODY
from tamago.domain.patterns.scope import Branch, Scope, step_named


async def best_of_n(scope: Scope, task: str) -> Outcome:
    numbers = range(1, scope.agent.count + 1)
    values = await scope.at_once([Branch(f"variant[{n}]", step_named(BODY), task) for n in numbers])
    candidates = scope.sections(zip((f"Variant {n}" for n in numbers), values, strict=True))
    text = scope.say("best-of-n-judge", task=task, candidates=candidates)
    return Outcome(DONE, (await scope.at("judge").step("judge", text)).value)
