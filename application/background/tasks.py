"""Delegated runs as a kind of background job, and the watch that keeps them going."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from tamago.application.background.commands import how_to_read_on
from tamago.application.background.jobs import JobEnding
from tamago.application.background.waking import attending
from tamago.application.chat.gateway import Elsewhere, Gateway, Gateways
from tamago.application.chat.recovery import log_failure
from tamago.application.chat.views import UnfinishedRun
from tamago.application.engine.run import Performer, Run
from tamago.application.engine.runner import NOBODY
from tamago.domain.agent.questions import CheckInbox
from tamago.domain.agent.tool_use import describe
from tamago.domain.background.delegation import DelegatedTaskStarted
from tamago.domain.background.events import BackgroundJobStarted, end_stream, start_stream
from tamago.domain.engine.events import Entry, Event, RunEnded
from tamago.domain.tools import CallTool

KIND = "task"

PAGE = 12_000
"""The characters that one reading gives."""

POLL_SECONDS = 0.2


@dataclass(eq=False, repr=False)
class TaskJobs:
    """Runs delegated tasks. `unfinished` blocks, and gives the ids of the runs not yet ended.

    A task's job and its run end apart. The run's end is noticed as a command's is, and a job that
    is ended first, from any process, tells the process that has the run to stop it.
    """

    gateways: Gateways
    unfinished: Callable[[], Collection[str]]

    def __post_init__(self) -> None:
        chats = self.gateways.chats
        self._store, self._runner, self._recovery = chats.store, chats.runner, chats.recovery

    def running(self, job: str) -> bool:
        run = self._run_of(job)
        return run in self._runner.running or run in self.unfinished()

    async def wait(self, job: str) -> JobEnding:
        """Takes the run up here if nobody else does, as under `ask`."""
        while self.running(job):
            await asyncio.sleep(POLL_SECONDS)
            for run in await self._idle():
                if _job_of(run) == job and not run.parked:
                    await self._take_up(run)
        return await self._ending(job)

    async def stop(self, job: str) -> JobEnding:
        run = await self._store.do(partial(self._run_of, job))
        if run and (running := self._runner.running.get(run) or await self._runner.resume(run)):
            running.run.stop()
            await asyncio.shield(running.ended)
        return JobEnding("stopped", "stopped", "") if self.running(job) else await self._ending(job)

    async def read(self, job: str, offset: int | None) -> str:
        entries = await self._entries(job)
        if entries and isinstance(ended := entries[-1].event, RunEnded):
            text, start = ended.output, offset or 0
        else:
            calls = (entry.event for entry in entries if isinstance(entry.event, CallTool))
            text = "\n".join(describe(call.name, call.arguments) for call in calls)
            text, start = text or "Nothing has been done yet.", offset or max(len(text) - PAGE, 0)
        end = start + PAGE
        more = f"\n{how_to_read_on(job, end)}" * (end < len(text))
        return _naming(entries, text[start:end] + more)

    async def in_open_chat(self, gateway: Gateway, channel: str, *, can_ask: bool) -> None:
        """Works on a channel's tasks in the chat that is open there, which then asks for them."""
        await self._stop_ended()
        for run in await self._idle(channel):
            if can_ask or not run.parked:
                await gateway.resume(run)

    async def unattended(self, only: Callable[[str], bool] = lambda channel: True) -> None:
        """Works on the tasks that no open chat has. A question waits for one, or for its front."""
        await self._stop_ended()
        for run in await self._idle():
            if run.parked or not only(run.channel):
                continue
            if not self._recovery.locks.is_held(attending(run.channel)):
                await self._take_up(run)

    async def between_steps(
        self, check: Performer[CheckInbox], effect: CheckInbox, run: Run, address: str
    ) -> Event:
        """Stops a task whose job has ended, in a process that keeps no watch, such as `resume`."""
        await self._stop_if_ended(run)
        return await check(effect, run, address)

    async def _stop_ended(self) -> None:
        for each in list(self._runner.running.values()):
            await self._stop_if_ended(each.run)

    async def _stop_if_ended(self, run: Run) -> None:
        started = run.started
        if isinstance(started, DelegatedTaskStarted) and started.in_background:
            ending = partial(self._store.log.stream, end_stream(started.job))
            if await self._store.do_inline(ending):
                run.stop()

    async def _idle(self, channel: str | None = None) -> list[UnfinishedRun]:
        """The tasks that this process is not working on. Another may be."""
        return [
            run
            for run in await self._recovery.elsewhere()
            if run.started.in_background and channel in (None, run.channel)
        ]

    async def _take_up(self, run: UnfinishedRun) -> None:
        audience = self.gateways.audience(run.channel)
        running = await self._runner.resume(run.id, Elsewhere() if audience is NOBODY else audience)
        if running:
            running.ended.add_done_callback(log_failure)
            await self._stop_if_ended(running.run)

    async def _ending(self, job: str) -> JobEnding:
        entries = await self._entries(job)
        if not (entries and isinstance(ended := entries[-1].event, RunEnded)):
            return JobEnding("lost", "its run was forgotten or damaged", "")
        report = _naming(entries, ended.output)
        if ended.status == "stopped":
            return JobEnding("stopped", "stopped", report)
        summary = "reached its limit" if ended.status == "limited" else ended.status
        return JobEnding("succeeded" if ended.status == "finished" else "failed", summary, report)

    async def _entries(self, job: str) -> list[Entry]:
        return await self._store.do(lambda: self._store.log.stream(self._run_of(job)))

    def _run_of(self, job: str) -> str:
        events = (entry.event for entry in self._store.log.stream(start_stream(job)))
        return next((each.run for each in events if isinstance(each, BackgroundJobStarted)), "")


def _job_of(run: UnfinishedRun) -> str:
    return run.started.job if isinstance(run.started, DelegatedTaskStarted) else ""


def _naming(entries: list[Entry], text: str) -> str:
    """Puts the run's id before its text, which is how `forget` finds the copies."""
    return f"[Run {entries[0].stream}]\n{text}" if entries else text
