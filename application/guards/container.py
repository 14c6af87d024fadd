"""Asks in the container where a host's sandbox would have made the question needless.

The container can mount nothing over a secret file, and it gives the network without a yes.
"""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from tamago.application.confinement import Confining
from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.application.guards.exposures import Exposures
from tamago.application.guards.file_watch import Stamps
from tamago.application.lookups import looked_up
from tamago.domain.guards.command_text import names_a_secret
from tamago.domain.text import code
from tamago.domain.tools import Risk, RiskAssessed

_PLANTED = "I ask because it could run a file that was written while outside text was in view."


@dataclass(eq=False, repr=False)
class ContainerGuard:
    """The container's extra questions. `from_outside` looks up files' times, and blocks."""

    store: Store
    exposures: Exposures
    confining: Confining
    stamps: Stamps
    from_outside: Callable[[Iterable[int]], bool]

    async def assess(self, risk: Risk, run: Run, command: str) -> RiskAssessed:
        """Decides on a call that the policy lets pass. `command` is empty if it is no command."""
        workspace = run.started.workspace
        planted = partial(self._could_run_planted_code, command, workspace)
        if risk.kind in ("network", "remote") and await looked_up("planted code", bool, planted):
            return RiskAssessed(risk=risk, reason=_PLANTED)
        suspect = command and (names_a_secret(command) or (await self.exposures.of(run)).outside)
        unhidden = partial(self._first_unhidden_secret, workspace)
        if suspect and (secret := await looked_up("an unhidden secret", str, unhidden)):
            reading = risk.but(action="run a command that can read secret files")
            reason = f"I ask because the container cannot hide {code(secret)}."
            return RiskAssessed(risk=reading, reason=reason)
        return RiskAssessed()

    async def _could_run_planted_code(self, command: str, workspace: str) -> bool:
        times = await asyncio.to_thread(self.stamps.of_code, command, workspace)
        return await self.store.do(lambda: self.from_outside(times))

    async def _first_unhidden_secret(self, workspace: str) -> str:
        return next(iter(await self.confining().unhidden_secrets(workspace)), "")
