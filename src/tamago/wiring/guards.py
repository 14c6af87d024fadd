"""Wires the guards: what needs a yes, the grants, and the notices of changed instructions."""

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.guards.assessor import Assessor
from tamago.application.guards.exposures import Exposures
from tamago.application.guards.grants import USAGE, Grants
from tamago.domain.tools import AssessRisk
from tamago.projections.grants import GRANTS, StoredGrants


def install(app: App) -> None:
    app.database.projections.append(GRANTS)
    view = StoredGrants(app.database)
    assessor = Assessor(app.store, app.toolbox, Exposures(app.store), view, app.confining)
    app.runner.performers[AssessRisk] = assessor.perform
    summary = "List or revoke the approvals that still hold"
    app.commands.add(ChatCommand("grants", summary, grants(app).command, USAGE, at_once="always"))


def grants(app: App) -> Grants:
    return Grants(app.store, StoredGrants(app.database), app.chats.in_group)
