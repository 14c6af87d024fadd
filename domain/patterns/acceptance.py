"""How a reflector or a verifier says that the work is good enough."""

from tamago.domain.patterns.loops import DONE, Keys
from tamago.domain.patterns.project import same_key
from tamago.domain.patterns.scope import Scope

VERDICTS = Keys((DONE, "retry"))


async def objection(scope: Scope, place: str, name: str, text: str) -> str | None:
    """Runs the step, and gives its feedback unless it accepts."""
    verdict = await scope.at(place, VERDICTS).step(name, text)
    if scope.agent.prompt(name).react:
        accepted = same_key(verdict.key, DONE)
    else:
        accepted = verdict.value.lstrip(" \t\r\n*#`").casefold().startswith(DONE)
    return None if accepted else verdict.value
