"""Wires the guards: what needs a yes, the grants, and the notices of changed instructions."""

from functools import partial

from tamago.adapters.workspace.stamps import FileStamps
from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.guards.assessor import Assessor
from tamago.application.guards.container import ContainerGuard
from tamago.application.guards.file_watch import FileWatch
from tamago.application.guards.grants import USAGE, Grants
from tamago.domain.tools import AssessRisk, CallTool
from tamago.projections.grants import GRANTS, StoredGrants
from tamago.projections.outside_writes import OUTSIDE_WRITES, written_from_outside
from tamago.wiring.workspace import places


def install(app: App) -> None:
    app.database.projections += [GRANTS, OUTSIDE_WRITES]
    view, exposures = StoredGrants(app.database), app.exposures
    app.runner.followers.append(exposures.after)
    stamps = FileStamps(places(app), app.disk)
    from_outside = partial(written_from_outside, app.database)
    container = ContainerGuard(app.store, exposures, app.confining, stamps, from_outside)
    assessor = Assessor(app.store, app.toolbox, exposures, view, app.confining, container)
    watch = FileWatch(app.store, exposures, stamps, from_outside)
    performers = app.runner.performers
    performers[AssessRisk] = assessor.perform
    performers[CallTool] = partial(watch.call, performers[CallTool])
    summary = "List or revoke the approvals that still hold"
    app.commands.add(ChatCommand("grants", summary, grants(app).command, USAGE, at_once="always"))


def grants(app: App) -> Grants:
    return Grants(app.store, StoredGrants(app.database), app.chats.in_group)
