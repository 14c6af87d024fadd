"""Asks in the container where a host's sandbox would have made the question needless.

The container can mount nothing over a secret file, and it gives the network without a yes.
"""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tamago.application.confinement import Confining
from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.application.guards.exposures import Exposures
from tamago.application.guards.file_watch import Stamps
from tamago.domain.guards.command_text import names_a_secret
from tamago.domain.text import code
from tamago.domain.tools import Risk, RiskAssessed

_PLANTED = "I ask because it could run a file that was written while outside text was in view."


@dataclass(frozen=True)
class ContainerGuard:
    """`from_outside` looks up the times at which files changed, and blocks."""

    store: Store
    exposures: Exposures
    confining: Confining
    stamps: Stamps
    from_outside: Callable[[Iterable[int]], bool]

    async def assess(self, risk: Risk, run: Run, command: str) -> RiskAssessed:
        """Decides on a call that the policy lets pass. `command` is empty if it is no command."""
        workspace = run.started.workspace
        if risk.kind in ("network", "remote"):
            times = await asyncio.to_thread(self.stamps.of_code, command, workspace)
            if await self.store.do(lambda: self.from_outside(times)):
                return RiskAssessed(risk=risk, reason=_PLANTED)
        suspect = command and (names_a_secret(command) or (await self.exposures.of(run)).outside)
        if suspect and (secrets := await self.confining().unhidden_secrets(workspace)):
            reading = risk.but(action="run a command that can read secret files")
            reason = f"I ask because the container cannot hide {code(secrets[0])}."
            return RiskAssessed(risk=reading, reason=reason)
        return RiskAssessed()
