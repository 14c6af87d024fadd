"""Wires schedules: the tool, the command, and the service that fires them."""

from functools import partial

from tamago.adapters.cron import cron_times
from tamago.adapters.prompts import builtin_prompts
from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.chat.own_chats import OwnChats
from tamago.application.schedules import messages
from tamago.application.schedules.scheduler import Scheduler
from tamago.application.schedules.timetable import Timetable
from tamago.application.schedules.tool import DESCRIPTION, Order, ScheduleTool, risk
from tamago.application.tools.tool import TypedTool
from tamago.domain.agent.setup import Setup
from tamago.projections.schedules import SCHEDULES, Schedules
from tamago.wiring.agents import read_project


def install(app: App) -> None:
    table = timetable(app)
    app.database.projections.append(SCHEDULES)
    app.services.append(lambda: scheduler(app).run())
    app.chats.people.on_cut_off.append(table.cancel_those_of)
    own = OwnChats(app.chats)
    use = ScheduleTool(table, partial(read_project, app), own).use
    tool = TypedTool("schedule", DESCRIPTION, Order, use, risk)
    # A background task's schedule would outlast it, with no person to be cut off with.
    app.toolbox.add(tool.name, tool, lambda origin: not origin.started.in_background)
    sender = messages.MessageTool(own, app.gateways.audience, _wording(app))
    sending = TypedTool(
        messages.NAME, messages.DESCRIPTION, messages.Message, sender.use, sender.risk
    )
    app.toolbox.add(sending.name, sending, own.has_other)
    summary = "List, cancel or resume schedules"
    app.commands.add(
        ChatCommand("schedules", summary, table.command, "[cancel|resume ID]", True, "always")
    )


def timetable(app: App) -> Timetable:
    return Timetable(app.store, Schedules(app.database), app.zone, cron_times)


def scheduler(app: App) -> Scheduler:
    return Scheduler(
        app.store, app.locks, app.runner, timetable(app), app.gateways.audience, _wording(app)
    )


def _wording(app: App) -> Setup:
    return app.setups.base.but(prompts=builtin_prompts("assistant"))
