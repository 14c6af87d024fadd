"""constitutional: generate, hold the result against principles, revise."""

from tamago.domain.patterns.loops import DONE, Outcome
from tamago.domain.patterns.project import BODY
from tamago.domain.patterns.scope import Scope


async def constitutional(scope: Scope, task: str) -> Outcome:
    response = (await scope.at("generate").step(BODY, task)).value
    critique = (await scope.at("critique").step("critique", response)).value
    text = scope.say("constitutional-revise", task=task, response=response, critique=critique)
    return Outcome(DONE, (await scope.at("revise").step("revise", text)).value)
