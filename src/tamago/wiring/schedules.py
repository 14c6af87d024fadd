"""Wires schedules: the tool, the command, and the services that fire them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from pydantic import AliasChoices, Field

from tamago.adapters.cron import cron_times
from tamago.adapters.prompts import builtin_prompts
from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Origin, Run
from tamago.application.schedules.scheduler import Scheduler
from tamago.application.schedules.timetable import Schedule, Timetable
from tamago.application.tools.tool import Parameters, TypedTool
from tamago.domain.engine.events import RunEnded
from tamago.domain.errors import StoreError, UsageError
from tamago.domain.schedules.jobs import JobShown, JobStarted
from tamago.projections.schedules import SCHEDULES, Schedules
from tamago.wiring.agents import read_project

POLL_SECONDS = 1
"""Polling notices other processes' schedules, a changed clock and a host that was asleep."""

logger = logging.getLogger(__name__)


class _Order(Parameters):
    action: Literal["remind", "task", "agent", "list", "cancel"]
    text: str = Field("", validation_alias=AliasChoices("text", "id"))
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
        ChatCommand("schedules", summary, timetable(app).command, "[cancel|resume ID]", True)
    )


def timetable(app: App) -> Timetable:
    return Timetable(app.store, Schedules(app.database), app.zone, cron_times)


def scheduler(app: App) -> Scheduler:
    wording = app.setups.base.but(prompts=builtin_prompts("assistant"))
    return Scheduler(app.store, app.locks, app.runner, timetable(app), app.audience, wording)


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
    return await timetable(app).listed(channel)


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
        return await timetable(app).command(f"{order.action} {order.text}", run)
    if order.action == "agent":
        await _require_agent(app, order.text, run)
    return await timetable(app).create(order.action, order.text, order.when, run)


async def _require_agent(app: App, text: str, run: Run) -> None:
    """A wrong name should fail now, and not with nobody watching."""
    name, _, task = " ".join(text.split()).partition(" ")
    if run.started.guest or not task:
        raise UsageError("Only an owner can schedule an agent, and its text is NAME TASK.")
    await app.store.do(lambda: read_project(app, name, run.started.workspace))
