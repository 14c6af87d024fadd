"""What an SDK call gives back."""

import asyncio
from dataclasses import dataclass

from tamago.application.engine.runner import Running
from tamago.domain.engine.events import Status
from tamago.domain.errors import TamagoError
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.tree import final_value


class RunFailed(TamagoError):
    """`tamago runs show RUN_ID` has the details."""

    def __init__(self, message: str, run_id: str = "") -> None:
        super().__init__(message)
        self.run_id = run_id


@dataclass(frozen=True)
class Result:
    """`status` is `limited` if the iterations ran out, and `parked` if it waits for a person.

    `key` and `value` are what an agent passed to `finish`. In `text`, notices may follow the value.
    """

    text: str
    run_id: str
    status: Status = "finished"
    key: str = ""
    value: str = ""


async def result_of(running: Running) -> Result:
    """Cancelling the caller stops the run, so that nothing resumes what nobody wants."""
    try:
        ended = await asyncio.shield(running.ended)
    except asyncio.CancelledError:
        running.run.stop()
        await asyncio.wait([running.ended])
        raise
    if ended.status in ("failed", "stopped"):
        raise RunFailed(ended.output, running.run.id)
    value = ended.output
    if isinstance(running.run.started, TaskStarted):
        value = final_value(running.run.entries) if ended.status == "finished" else ""
    return Result(ended.output, running.run.id, ended.status, ended.key, value)
