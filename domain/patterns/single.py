"""oneshot and react: the body alone, in one call or in a loop until it calls `finish`."""

from tamago.domain.patterns.loops import Outcome
from tamago.domain.patterns.project import BODY
from tamago.domain.patterns.scope import Scope


async def single(scope: Scope, task: str) -> Outcome:
    return await scope.ask(BODY, task)
