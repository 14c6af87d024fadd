"""Wires the inspector. Only `tamago ui` imports it, so no other command pays for Starlette."""

from collections.abc import Callable

from starlette.types import ASGIApp

from tamago.adapters.fronts.web.page import chat_page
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


def inspector(
    app: App,
    gate: Gate,
    current: Callable[[], Swaps],
    recording: str = "",
    chat: ASGIApp | None = None,
) -> ASGIApp:
    """`current` reads today's files, once for each replay that asks for them.

    `recording` names the file from which the log of `app` was filled, if any. `chat` answers the
    requests of the chat's page.
    """
    app.database.catch_up()
    locks = locks_beside(app.settings.database)
    library = Browser(app.database, app.log, lambda run: locks.is_held(f"run {run}"))
    pages_of = templates(gate.root, app.zone, recording, gate.has_chat)
    pages = Pages(app.log, library, current, pages_of, app.chats.edges)
    evaluations = EvaluationPage(pages, app.log, StoredEvaluations(app.database))
    return site(pages, evaluations, gate, chat and chat_page(chat))
