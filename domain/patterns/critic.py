"""critic: draft, critique, refine."""

from tamago.domain.patterns.loops import DONE, Outcome
from tamago.domain.patterns.scope import Scope


async def critic(scope: Scope, task: str) -> Outcome:
    draft = await scope.at("draft").step("draft", task)
    critique = await scope.at("critique").step("critique", draft.value)
    text = scope.say("critic-refine", task=task, draft=draft.value, critique=critique.value)
    return Outcome(DONE, (await scope.at("refine").step("refine", text)).value)
