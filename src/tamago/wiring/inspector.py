"""Wires the inspector. Only `tamago ui` imports it, so no other command pays for Starlette."""

from collections.abc import Callable

from starlette.types import ASGIApp

from tamago.adapters.inspector.evaluations import EvaluationPage
from tamago.adapters.inspector.gate import Gate
from tamago.adapters.inspector.pages import Pages
from tamago.adapters.inspector.rendering import templates
from tamago.adapters.inspector.site import site
from tamago.app import App
from tamago.application.history.replay import Swaps
from tamago.projections.browsing import Browser
from tamago.projections.evaluations import StoredEvaluations


def inspector(app: App, gate: Gate, current: Callable[[], Swaps]) -> ASGIApp:
    """`current` reads today's files, once for each replay that asks for them."""
    app.database.catch_up()
    library = Browser(app.database, app.log)
    pages = Pages(app.log, library, current, templates(gate.root, app.zone), app.chats.edges)
    return site(pages, EvaluationPage(pages, app.log, StoredEvaluations(app.database)), gate)
