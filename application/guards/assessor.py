"""Decides whether a call needs a yes, and how far it may reach."""

from dataclasses import dataclass

from tamago.application.confinement import Availability, Confining
from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.application.guards.container import ContainerGuard
from tamago.application.guards.exposures import Exposures
from tamago.application.guards.grants import Grantee, GrantView
from tamago.application.lookups import note
from tamago.application.tools.tool import PreviewingTool
from tamago.application.tools.toolbox import Toolbox
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.confinement import Reach
from tamago.domain.guards.exposure import COMMANDS, Exposure
from tamago.domain.guards.links import same_host, whole_url
from tamago.domain.guards.policy import DEPEND_ON_EXPOSURE, ONLY_UNDER_AUTO, judged
from tamago.domain.schedules.jobs import ScheduledJobStarted
from tamago.domain.tools import APPROVAL_CHOICES, AssessRisk, Risk, RiskAssessed


@dataclass(eq=False, repr=False)
class Assessor:
    """Performs `AssessRisk`."""

    store: Store
    toolbox: Toolbox
    exposures: Exposures
    grants: GrantView
    confining: Confining
    container: ContainerGuard

    async def perform(self, effect: AssessRisk, run: Run, address: str) -> RiskAssessed:
        call = effect.call
        tool = self.toolbox.find(call.name, run)
        risk = tool.risk(call.arguments, run) if tool else None
        if risk is None:
            return RiskAssessed()
        if run.started.approval == "auto":
            assessed = await self._under_auto(
                risk, run, command=call.name in COMMANDS, arguments=call.arguments
            )
        else:
            assessed = RiskAssessed(risk=None if risk.kind in ONLY_UNDER_AUTO else risk)
        if assessed.risk is None or await self._granted(assessed.risk, run):
            return assessed.but(risk=None, reason="", granted=assessed.risk is not None)
        if run.started.version < 2:
            return assessed
        choices = _choices(assessed.risk, run)
        if isinstance(tool, PreviewingTool):
            assessed = assessed.but(preview=await tool.preview(call.arguments, run))
        return assessed.but(choices=choices, holder=Grantee.of(run).holder)

    async def _under_auto(
        self, risk: Risk, run: Run, *, command: bool, arguments: str
    ) -> RiskAssessed:
        found = Availability(None)
        if command or risk.kind == "remote":
            found = await self.confining().availability(run.started.workspace)
        if command and not found.mechanism:
            unconfined = Risk(action="run a command", subject=risk.subject)
            return RiskAssessed(risk=unconfined, reason=_UNCONFINED)
        exposure = await self.exposures.of(run) if risk.kind in DEPEND_ON_EXPOSURE else Exposure()
        assessed = judged(risk, exposure, run.entries, in_container=found.mechanism == "container")
        if found.mechanism == "container" and not assessed.risk:
            text = str(arguments_in(arguments).get("command")) if command else ""
            assessed = await self.container.assess(risk, run, text)
        if command and risk.kind == "risky":
            return assessed.but(reason="It would not be confined.")
        if risk.kind in ("risky", "instructions"):
            return assessed.but(target=risk.subject)
        return assessed.but(reach=_REACHES.get(risk.kind, "host"))

    async def _granted(self, risk: Risk, run: Run) -> bool:
        if risk.kind == "instructions":
            return False
        # A yes that was given a moment ago may not be stored yet.
        await run.save()
        giver = await self.store.do_inline(lambda: self.grants.giver(risk, Grantee.of(run)))
        note(GIVER, giver)
        return bool(giver)


GIVER = "the run whose yes covers it"
"""By this lookup a rerun knows whether the grant is in its record."""


_UNCONFINED = "I ask because commands cannot be confined here. ,status says why."

_REACHES: dict[str, Reach] = {"offline": "offline", "network": "network"}


def may_redirect(run: Run, asked: str, onward: str) -> bool:
    """Tells whether a request may follow a redirect.

    One that the model composed stays on its host, or an open redirect there would pass it on.
    """
    if same_host(asked, onward):
        return True
    intents = {e.address: e.event.call for e in run.entries if isinstance(e.event, AssessRisk)}
    composed = (
        str(arguments_in(intents[entry.address].arguments).get("url"))
        for entry in run.entries
        if isinstance(entry.event, RiskAssessed) and entry.event.composed
        if entry.address in intents
    )
    return whole_url(asked) not in map(whole_url, composed)


def _choices(risk: Risk, run: Run) -> tuple[str, ...]:
    if risk.kind == "instructions":
        return ("once", "no")
    if isinstance(run.started, ScheduledJobStarted):
        return ("once", "schedule", "always", "no")
    return APPROVAL_CHOICES
