"""Wires delegated tasks: the tool, their kind of job, and the service that works on them."""

from functools import partial

from tamago.app import App
from tamago.application.background.delegating import NAME, DelegateTool, offered
from tamago.application.background.tasks import KIND, TaskJobs
from tamago.application.background.waking import every_second
from tamago.domain.agent.questions import CheckInbox


def install(app: App) -> None:
    app.jobs.kinds[KIND] = kind = tasks(app)
    app.toolbox.add(NAME, DelegateTool(app.jobs), offered)
    app.runner.rules[CheckInbox] = kind.between_steps
    app.services.append(partial(every_second, kind.unattended))


def tasks(app: App) -> TaskJobs:
    return TaskJobs(app.gateways, lambda: [row.id for row in app.runs.unfinished()])
