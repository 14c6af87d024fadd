"""plan-execute: plan steps, do them in order, and plan again unless the verifier accepts."""

from tamago.domain.errors import Failed
from tamago.domain.patterns.acceptance import objection
from tamago.domain.patterns.lists import items_in
from tamago.domain.patterns.loops import DONE, Outcome
from tamago.domain.patterns.project import BODY
from tamago.domain.patterns.scope import Scope

MAX_CYCLES = 3
MAX_PLAN = 200


async def plan_execute(scope: Scope, task: str) -> Outcome:
    request, results = task, ""
    for cycle in range(1, MAX_CYCLES + 1):
        plan = await scope.at(f"plan[{cycle}]").step(BODY, request)
        results = await _execute(scope, cycle, task, items_in(plan.value) or [task])
        text = scope.say("plan-verify", task=task, results=results)
        feedback = await objection(scope, f"verify[{cycle}]", "verify", text)
        if feedback is None:
            break
        request = scope.say("plan-again", task=task, results=results, feedback=feedback)
    else:
        scope.notices.add(scope.say("plan-unaccepted", name=scope.agent.name, cycles=MAX_CYCLES))
    return Outcome(DONE, results)


async def _execute(scope: Scope, cycle: int, task: str, steps: list[str]) -> str:
    if len(steps) > MAX_PLAN:
        raise Failed(f"{scope.agent.name} planned {len(steps):,} steps; the limit is {MAX_PLAN}.")
    done: list[tuple[str, str]] = []
    for number, step in enumerate(steps, 1):
        text = scope.say("plan-step", task=task, results=scope.sections(done), step=step)
        result = await scope.at(f"execute[{cycle}.{number}]").step("execute", text)
        done.append((f"{number}. {step}", result.value))
    return scope.sections(done)
