"""Wires schedules: the tool, the command, and the services that fire them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from pydantic import Field

from tamago.adapters.cron import cron_times
from tamago.adapters.prompts import builtin_prompts
from tamago.app import App
from tamago.application.commands import ChatCommand
from tamago.application.run import Origin, Run
from tamago.application.scheduler import Schedule, Scheduler, moved
from tamago.application.tools import Parameters, TypedTool
from tamago.domain.assistant.schedules import (
    LONGEST_TEXT,
    MOST_SCHEDULES,
    JobShown,
    JobStarted,
    Kind,
    ScheduleCreated,
)
from tamago.domain.assistant.timing import Timing
from tamago.domain.errors import StoreError, UsageError
from tamago.domain.events import RunEnded
from tamago.domain.memory import MemoriesQuoted
from tamago.domain.text import brief
from tamago.domain.timetravel.channels import FORKS
from tamago.features.agents import read_project
from tamago.projections.schedules import SCHEDULES, Schedules

POLL_SECONDS = 1
"""Polling notices other processes' schedules, a changed clock and a host that was asleep."""

logger = logging.getLogger(__name__)


class _Order(Parameters):
    action: Literal["remind", "task", "agent", "list", "cancel"]
    text: str = ""
    when: str = Field(
        "", description="Local YYYY-MM-DD HH:MM, in 20m, every 2h [from DATE TIME], or cron"
    )


def install(app: App) -> None:
    app.database.projections.append(SCHEDULES)
    app.services.append(partial(_poll, app, None, lambda: asyncio.sleep(0)))
    tool = TypedTool(
        "schedule",
        "Later: remind sends text, task prompts you with it, agent runs text=NAME TASK."
        " To cancel, text=id.",
        _Order,
        partial(_use, app),
    )
    app.toolbox.add(tool.name, tool, _to_people)
    summary = "List, cancel or resume schedules"
    app.commands.add(
        ChatCommand("schedules", summary, partial(_command, app), "[cancel|resume ID]", True)
    )


def scheduler(app: App) -> Scheduler:
    wording = app.setups.base.but(prompts=builtin_prompts("assistant"))
    schedules = Schedules(app.database)
    return Scheduler(
        app.store, app.locks, app.runner, schedules, app.audience, wording, app.zone, cron_times
    )


async def follow_schedules(app: App, channel: str, show: Callable[[str], None]) -> None:
    """For an open terminal: fires its channel's schedules, and shows each result once."""
    await _poll(app, channel, partial(show_results, app, channel, show))


async def show_results(app: App, channel: str, show: Callable[[str], None]) -> None:
    for run in await app.store.do(lambda: Schedules(app.database).unshown(channel)):
        ended = (await app.store.do(partial(app.log.stream, run)))[-1].event
        if isinstance(ended, RunEnded):
            show(ended.output)
        await app.store.publish(channel, JobShown(run=run))


async def listed(app: App, channel: str | None) -> list[Schedule]:
    return await app.store.do(lambda: Schedules(app.database).listed(channel))


async def find(app: App, prefix: str, channel: str | None) -> Schedule:
    start = prefix.strip().lower()
    found = [each for each in await listed(app, channel) if each.made.id.startswith(start)]
    if len(found) != 1 or not start:
        count = "Several schedules have" if len(found) > 1 else "No schedule has"
        raise UsageError(f"{count} an id like “{brief(prefix)}”. List them to see their ids.")
    return found[0]


def described(app: App, schedule: Schedule) -> str:
    made, due = schedule.made, schedule.due
    state = f"next {scheduler(app).timing(made).local(due)} {made.zone}" if due else "paused"
    return f"`{made.id}` {made.job}: {brief(made.text, 200)} (`{made.when}`, {state})"


def _to_people(origin: Origin) -> bool:
    """A job that could schedule jobs would multiply with nobody watching."""
    return not isinstance(origin.started, JobStarted)


async def _poll(app: App, channel: str | None, also: Callable[[], Awaitable[None]]) -> None:
    firing = scheduler(app)
    try:
        while True:
            try:
                await firing.tick(channel)
                await also()
            except StoreError as error:
                logger.error("Could not check the schedules: %s", error)
            await asyncio.sleep(POLL_SECONDS)
    finally:
        await firing.close()


async def _use(app: App, order: _Order, run: Run) -> str:
    if order.action == "list" or order.action == "cancel":
        return await _command(app, f"{order.action} {order.text}", run)
    return await _create(app, order.action, order.text.strip(), " ".join(order.when.split()), run)


async def _create(app: App, job: Kind, text: str, when: str, run: Run) -> str:
    if not 0 < len(text) <= LONGEST_TEXT or len(when) > 200:
        raise UsageError(f"Give a text of 1 to {LONGEST_TEXT:,} characters, and a short `when`.")
    if run.channel.startswith(FORKS):
        raise UsageError("Nothing was scheduled, since this run is a fork.")
    first = Timing(when, app.zone, cron_times).first(app.clock.now().replace(microsecond=0))
    if job == "agent":
        await _require_agent(app, text, run)
    if len(await listed(app, run.channel)) >= MOST_SCHEDULES:
        raise UsageError(f"This chat has {MOST_SCHEDULES} schedules. Cancel one first.")
    made = ScheduleCreated(
        id=app.clock.new_id()[-6:],
        job=job,
        text=text,
        when=when,
        zone=str(app.zone),
        first=first.isoformat(),
        workspace=run.started.workspace,
        approval=run.started.approval,
        guest=run.started.guest,
    )
    run.record(made)
    return f"Scheduled {described(app, Schedule(run.channel, run.id, first, made))}"


async def _require_agent(app: App, text: str, run: Run) -> None:
    """A wrong name should fail now, and not with nobody watching."""
    name, *task = text.split()
    if run.started.guest or not task:
        raise UsageError("Only an owner can schedule an agent, and its text is NAME TASK.")
    await app.store.do(lambda: read_project(app, name, run.started.workspace))


async def _command(app: App, argument: str, run: Run) -> str:
    verb, _, name = argument.strip().lower().partition(" ")
    if verb in ("", "list"):
        schedules = await listed(app, run.channel)
        run.record(MemoriesQuoted(ids=tuple(each.source for each in schedules)))
        lines = [f"- {described(app, each)}" for each in schedules]
        return "\n".join(lines) or "This chat has no schedules."
    if verb not in ("cancel", "resume"):
        raise UsageError("Use `,schedules`, `,schedules cancel ID` or `,schedules resume ID`.")
    schedule = await find(app, name, run.channel)
    made = schedule.made
    if run.started.guest and not made.guest:
        raise UsageError("Only an owner can change an owner's schedule.")
    if verb == "cancel":
        run.record(moved(made.id, None))
        return f"Cancelled `{made.id}`."
    if schedule.due:
        return f"`{made.id}` is not paused."
    run.record(moved(made.id, scheduler(app).timing(made).next(made.first_due, app.clock.now())))
    return f"Resumed `{made.id}`."
