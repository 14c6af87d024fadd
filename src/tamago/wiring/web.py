"""Wires the tool that reads the web."""

from functools import partial

from tamago.adapters.documents.fetch import Fetcher
from tamago.adapters.web.guard import Guard
from tamago.app import App
from tamago.application.engine.run import Run
from tamago.application.guards.assessor import may_redirect
from tamago.application.tools.tool import to_everyone
from tamago.settings import Names, Section
from tamago.wiring.workspace import documents


class WebSettings(Section):
    web_allow: Names = ()


def install(app: App) -> None:
    app.toolbox.add("fetch", Fetcher(documents(app), partial(guard_for, app)).tool(), to_everyone)


def guard_for(app: App, run: Run, *also: str, url: str = "") -> Guard:
    """Gives a run's guard. It allows `also`, and but for a guest the owner's private hosts.

    `url` is the address as the model gave it, if it gave one.
    """
    listed = () if run.started.guest else app.settings.section(WebSettings).web_allow
    return Guard([*also, *listed], partial(may_redirect, run, url), online=app.online)
