"""How jobs are listed, read and stopped: the model's `job` tool, and the `,jobs` command."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

from pydantic.json_schema import SkipJsonSchema

from tamago.application.background.commands import KIND
from tamago.application.background.jobs import BackgroundJob, BackgroundJobs, JobEnding, duration
from tamago.application.engine.run import Run
from tamago.application.lookups import looked_up
from tamago.application.tools.tool import Parameters, parsed_arguments, tool_spec
from tamago.domain.background.events import STEP_ID, run_of
from tamago.domain.errors import Failed, Stopped, UsageError
from tamago.domain.history.tool_edges import RAN_HERE
from tamago.domain.messages import ToolSpec
from tamago.domain.text import fenced
from tamago.domain.tools import Risk, ToolReturned

USAGE = "[read|stop ID]"


class JobRequest(Parameters):
    action: Literal["list", "read", "wait", "stop"]
    id: str | SkipJsonSchema[None] = None
    offset: int | SkipJsonSchema[None] = None


@dataclass(eq=False, repr=False)
class JobTool:
    """The `job` tool. It waits `patience` seconds at most. `channel_of` finds a run's channel."""

    jobs: BackgroundJobs
    patience: float
    channel_of: Callable[[str], str | None]

    @cached_property
    def spec(self) -> ToolSpec:
        return tool_spec("job", "Manage background jobs, or read cut output.", JobRequest)

    def risk(self, arguments: str, run: Run) -> Risk | None:
        return None

    async def call(self, arguments: str, run: Run) -> ToolReturned:
        try:
            result = await self._use(parsed_arguments("job", JobRequest, arguments), run)
        except UsageError as error:
            raise Failed(str(error)) from None
        return ToolReturned(text=result) if isinstance(result, str) else result

    async def begin(self, arguments: str, run: Run, address: str) -> ToolReturned:
        return await self.call(arguments, run)

    async def collect(self, arguments: str, run: Run, address: str) -> ToolReturned:
        """Every action gives the same result a second time, so a crash leaves none unknown."""
        if run.stopped:
            raise Stopped
        return await self.call(arguments, run)

    async def _use(self, request: JobRequest, run: Run) -> str | ToolReturned:
        jobs, name = self.jobs, (request.id or "").strip()
        if request.action == "list":
            return "\n".join(jobs.described(await jobs.listed(run.channel))) or "There are no jobs."
        if (request.offset or 0) < 0:
            raise Failed("The offset counts bytes from the start of the output.")
        try:
            job = await jobs.find(name, run.channel)
        except UsageError:
            ran_here = partial(self._ran_here, name, run)
            if request.action == "read" and await looked_up(RAN_HERE, bool, ran_here):
                return await jobs.kinds[KIND].read(name, request.offset)
            raise
        if request.action == "stop":
            return stop_notice(job, await jobs.stop(job))
        if request.action == "wait":
            try:
                ending = await asyncio.wait_for(jobs.wait(job), self.patience)
                text = f"{ending.report}\n[{ending.summary}]".lstrip("\n")
                return ToolReturned(text=text, ok=ending.outcome == "succeeded")
            except TimeoutError:
                # The job's age makes each result differ, so that waiting on is no stall.
                age = duration(jobs.store.clock.now(), job.started)
                return f"{await jobs.status(job, request.offset)}\n[It began {age} ago.]"
        return await jobs.status(job, request.offset)

    async def _ran_here(self, name: str, run: Run) -> bool:
        """Whether it is the id of a command that this chat ran, though not as a job."""
        if not STEP_ID.fullmatch(name):
            return False
        return await self.jobs.store.do(lambda: self.channel_of(run_of(name))) == run.channel


def stop_notice(job: BackgroundJob, ending: JobEnding) -> str:
    if ending.outcome == "stopped":
        return f"Stopped job {job.id}."
    return f"Job {job.id} had already ended ({ending.summary})."


async def jobs_command(jobs: BackgroundJobs, argument: str, run: Run) -> str:
    match argument.lower().split():
        case [] | ["list"]:
            lines = jobs.described(await jobs.listed(run.channel))
            return fenced("\n".join(lines)) if lines else "There are no jobs."
        case ["read", name]:
            return fenced(await jobs.status(await jobs.find(name, run.channel)))
        case ["stop", name]:
            job = await jobs.find(name, run.channel)
            return stop_notice(job, await jobs.stop(job))
    raise UsageError(f"Usage: ,jobs {USAGE}")
