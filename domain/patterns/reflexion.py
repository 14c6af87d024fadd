"""reflexion: act, reflect, and act again on the feedback."""

from tamago.domain.patterns.acceptance import objection
from tamago.domain.patterns.loops import DONE, Outcome
from tamago.domain.patterns.scope import Scope


async def reflexion(scope: Scope, task: str) -> Outcome:
    attempt = (await scope.at("act[1]").step("act", task)).value
    for number in range(1, scope.agent.count):
        text = scope.say("reflexion-reflect", task=task, attempt=attempt)
        feedback = await objection(scope, f"reflect[{number}]", "reflect", text)
        if feedback is None:
            break
        text = scope.say("reflexion-retry", task=task, attempt=attempt, feedback=feedback)
        attempt = (await scope.at(f"act[{number + 1}]").step("act", text)).value
    return Outcome(DONE, attempt)
