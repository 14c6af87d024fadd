"""Wires fetching from the web."""

from tamago.adapters.web.guard import Guard
from tamago.app import App
from tamago.application.run import Run
from tamago.settings import Names, Section


class WebSettings(Section):
    web_allow: Names = ()


def install(app: App) -> None:
    pass


def guard_for(run: Run) -> Guard:
    """The owner's list of private hosts is not for guests."""
    return Guard(() if run.started.guest else WebSettings.load().web_allow)
