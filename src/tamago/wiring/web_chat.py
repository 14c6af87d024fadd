"""Wires the web chat's front. Every process has it, and only one that serves the page has more."""

from tamago.adapters.fronts.web.front import WebFront
from tamago.app import App
from tamago.projections.conversations import CONVERSATIONS
from tamago.wiring.conversation import offer_files


def install(app: App) -> None:
    front = app.chats.fronts[WebFront.name] = WebFront(app.store)
    app.database.projections.append(CONVERSATIONS)
    offer_files(app, front)
