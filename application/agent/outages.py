"""Performs the wait for a model that is down."""

from tamago.application.engine.audience import Parked
from tamago.application.engine.run import Run
from tamago.application.ports import Clock
from tamago.domain.agent.outages import OutageAnnounced, OutageWaited, WaitOutOutage
from tamago.domain.engine.events import RunForked, RunResumed
from tamago.domain.errors import Failed


async def wait_out(clock: Clock, effect: WaitOutOutage, run: Run, address: str) -> OutageWaited:
    """Tells the user once, and sleeps. After a restart it sleeps only for what is left.

    A script that has resumed somebody else's turn tries the model once, and then leaves the turn.
    """
    kinds = {type(entry.event) for entry in run.entries}
    if RunForked in kinds:
        raise Failed("A fork does not wait for its model.")
    if OutageAnnounced not in kinds:
        run.record(OutageAnnounced(text=effect.notice))
        await run.save()
    began = next(entry for entry in run.entries if entry.address == address)
    if not run.audience.waits_for_model:
        later = (entry.event for entry in run.entries if entry.version > began.version)
        if any(isinstance(event, RunResumed) for event in later):
            return OutageWaited()
        raise Parked(f"The model is still down. `tamago resume {run.id}` tries again.")
    passed = max((clock.now() - began.at).total_seconds(), 0)
    await clock.sleep(max(effect.seconds - passed, 0))
    return OutageWaited()


def awaits_model(run: Run) -> bool:
    """Tells whether a parked run's latest step is a wait for its model."""
    latest = next((entry.event for entry in reversed(run.entries) if entry.address), None)
    return isinstance(latest, WaitOutOutage)
