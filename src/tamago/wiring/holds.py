"""Wires the work that a restore holds, and the notice of it that `doctor` and `serve` give."""

from functools import partial

from tamago.app import App
from tamago.application.upkeep.backlog import Backlog
from tamago.projections.holds import held_ids
from tamago.projections.inbox import StoredInbox
from tamago.projections.outbox import StoredOutbox
from tamago.wiring.conversation import unfinished_runs
from tamago.wiring.schedules import timetable


def install(app: App) -> None:
    app.checks.append(lambda: backlog(app).check())


def backlog(app: App) -> Backlog:
    return Backlog(
        app.store,
        app.jobs,
        timetable(app),
        runs=partial(unfinished_runs, app.database, app.store),
        messages=partial(StoredInbox(app.database, app.log).waiting, held_too=True),
        unsent=StoredOutbox(app.database, app.log).unsent,
        held_ids=partial(held_ids, app.database),
    )
