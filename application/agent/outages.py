"""Performs the wait for a model that is down."""

from tamago.application.engine.run import Run
from tamago.application.ports import Clock
from tamago.domain.agent.outages import OutageAnnounced, OutageWaited, WaitOutOutage
from tamago.domain.engine.events import RunForked
from tamago.domain.errors import Failed


async def wait_out(clock: Clock, effect: WaitOutOutage, run: Run, address: str) -> OutageWaited:
    """Tells the user once, and sleeps. After a restart it sleeps only for what is left."""
    kinds = {type(entry.event) for entry in run.entries}
    if RunForked in kinds:
        raise Failed("A fork does not wait for its model.")
    if OutageAnnounced not in kinds:
        run.record(OutageAnnounced(text=effect.notice))
        await run.save()
    began = next(entry.at for entry in run.entries if entry.address == address)
    passed = max((clock.now() - began).total_seconds(), 0)
    await clock.sleep(max(effect.seconds - passed, 0))
    return OutageWaited()


def awaits_model(run: Run) -> bool:
    """Tells whether a parked run's latest step is a wait for its model."""
    latest = next((entry.event for entry in reversed(run.entries) if entry.address), None)
    return isinstance(latest, WaitOutOutage)
