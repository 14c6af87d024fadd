"""Wires the web chat's front. Every process has it, and only one that serves the page has more."""

import asyncio
from functools import partial

from tamago.adapters.fronts.web.front import WebFront
from tamago.app import App
from tamago.projections.conversations import CONVERSATIONS
from tamago.settings import Folder, Section
from tamago.wiring.conversation import offer_files


class WebChatSettings(Section):
    ui_socket: Folder | None = None
    """If it is set, `serve` answers the web chat there, and `ui` only passes requests on."""


def install(app: App) -> None:
    front = app.chats.fronts[WebFront.name] = WebFront(app.store)
    app.database.projections.append(CONVERSATIONS)
    app.services.append(partial(_answer_for_ui, app, front))
    offer_files(app, front)


async def _answer_for_ui(app: App, front: WebFront) -> None:
    """Serves the front, and its page's requests at a socket. The first one loads their code."""
    if (path := app.settings.section(WebChatSettings).ui_socket) is None:
        return
    from tamago.adapters.fronts.web.sockets import first_caller, private_socket

    with private_socket(path) as listener:
        async with asyncio.TaskGroup() as group:
            group.create_task(app.gateways.of(front).serve())
            await first_caller(listener)
            from tamago.adapters.inspector.server import serving
            from tamago.wiring.web_pages import chat_api

            api = chat_api(app, front)
            async with serving(api.routes(), listener, api.live.close):
                await asyncio.Event().wait()
