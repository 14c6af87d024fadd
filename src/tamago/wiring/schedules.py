"""Wires schedules: the tool, the command, and the service that fires them."""

from functools import partial

from tamago.adapters.cron import cron_times
from tamago.adapters.prompts import builtin_prompts
from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.schedules.scheduler import Scheduler
from tamago.application.schedules.timetable import Timetable
from tamago.application.schedules.tool import DESCRIPTION, Order, ScheduleTool, risk
from tamago.application.tools.tool import TypedTool
from tamago.projections.schedules import SCHEDULES, Schedules
from tamago.wiring.agents import read_project


def install(app: App) -> None:
    table = timetable(app)
    app.database.projections.append(SCHEDULES)
    app.services.append(lambda: scheduler(app).run())
    app.chats.people.on_cut_off.append(table.cancel_those_of)
    use = ScheduleTool(table, partial(read_project, app)).use
    tool = TypedTool("schedule", DESCRIPTION, Order, use, risk)
    # A background task's schedule would outlast it, with no person to be cut off with.
    app.toolbox.add(tool.name, tool, lambda origin: not origin.started.in_background)
    summary = "List, cancel or resume schedules"
    app.commands.add(
        ChatCommand("schedules", summary, table.command, "[cancel|resume ID]", True, "always")
    )


def timetable(app: App) -> Timetable:
    return Timetable(app.store, Schedules(app.database), app.zone, cron_times)


def scheduler(app: App) -> Scheduler:
    wording = app.setups.base.but(prompts=builtin_prompts("assistant"))
    return Scheduler(
        app.store, app.locks, app.runner, timetable(app), app.gateways.audience, wording
    )
