"""chain-of-verification: answer, list the claims, check them all at once, revise."""

from tamago.domain.patterns.loops import DONE, Outcome
from tamago.domain.patterns.project import BODY
from tamago.domain.patterns.scope import Branch, Scope, step_named


async def chain_of_verification(scope: Scope, task: str) -> Outcome:
    answer = (await scope.at("answer").step(BODY, task)).value
    listed = (await scope.at("verify").step("verify", answer)).value
    lines = (line.strip() for line in listed.split("\n"))
    claims = [line for line in lines if line and not line.startswith(("#", "```"))]
    verdicts = await scope.at_once(
        [Branch(f"check[{n}]", step_named("check"), claim) for n, claim in enumerate(claims, 1)]
    )
    checks = scope.sections(zip(claims, verdicts, strict=True))
    text = scope.say("verification-revise", task=task, answer=answer, checks=checks)
    return Outcome(DONE, (await scope.at("revise").step("revise", text)).value)
