"""`tamago resume`: shows in the terminal the work that dead processes left."""

from functools import partial

from tamago.adapters.fronts.terminal.agent_tree import TreeAudience
from tamago.adapters.fronts.terminal.audience import TerminalAudience, follow, open_screen
from tamago.adapters.fronts.terminal.keyboard import Keyboard
from tamago.adapters.fronts.terminal.leftovers import answer_lines
from tamago.app import App
from tamago.domain.errors import TamagoError
from tamago.domain.patterns.events import TaskStarted
from tamago.wiring import holds


async def resume_runs(app: App, prefix: str | None) -> int:
    screen, keyboard, recovery = open_screen(), Keyboard(), app.chats.recovery
    if prefix is None:
        await app.jobs.notice_endings()
        runs = await recovery.ownerless()
        if not runs and not await recovery.unanswered():
            screen.note("There is nothing to resume.")
        if notice := await holds.backlog(app).notice():
            screen.note(notice)
    else:
        row = app.runs.find(prefix)
        if any(work.id == row.id for work in await holds.backlog(app).held()):
            raise TamagoError(f"A restore holds it. `tamago held release {row.id}` lets it go on.")
        if not (runs := [run for run in await recovery.unfinished() if run.id == row.id]):
            screen.note(f"{row.id} has already ended: it is {row.status}.")
    status, plain = 0, partial(TerminalAudience, screen, keyboard)
    for run in runs:
        task = isinstance(run.started, TaskStarted)
        audience = TreeAudience(app.clock.now, keyboard) if task else plain()
        if prefix is None and run.parked and run.started.deliver:
            screen.note(f"{run.id} is waiting for an answer in {run.channel}.")
        elif running := await app.runner.resume(run.id, audience):
            screen.note(f"Resuming {run.id} in {run.channel}: {run.title}")
            status |= await (audience.follow if isinstance(audience, TreeAudience) else follow)(
                running
            )
            if running.run.stopped:
                return status
        elif prefix is not None:
            raise TamagoError(f"Another process is working on {run.id}.")
    if prefix is not None:
        return status
    await app.jobs.notice_endings()
    return status | await answer_lines(app.chats, plain)
