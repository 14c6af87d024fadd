"""Wires the inspector. Only `tamago ui` imports it, so no other command pays for Starlette."""

from collections.abc import Callable

from starlette.types import ASGIApp

from tamago.adapters.inspector.evaluations import EvaluationPage
from tamago.adapters.inspector.gate import Gate
from tamago.adapters.inspector.pages import Pages
from tamago.adapters.inspector.rendering import templates
from tamago.adapters.inspector.site import site
from tamago.adapters.locks import locks_beside
from tamago.app import App
from tamago.application.history.replay import Swaps
from tamago.projections.browsing import Browser
from tamago.projections.evaluations import StoredEvaluations


def inspector(app: App, gate: Gate, current: Callable[[], Swaps], recording: str = "") -> ASGIApp:
    """`current` reads today's files, once for each replay that asks for them.

    `recording` names the file from which the log of `app` was filled, if any.
    """
    app.database.catch_up()
    locks = locks_beside(app.settings.database)
    library = Browser(app.database, app.log, lambda run: locks.is_held(f"run {run}"))
    pages = Pages(
        app.log, library, current, templates(gate.root, app.zone, recording), app.chats.edges
    )
    return site(pages, EvaluationPage(pages, app.log, StoredEvaluations(app.database)), gate)
