"""Wires Matrix. Its library is an extra, and is loaded only when the bot is needed."""

import re
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tamago.adapters.fronts.health import HealthFile
from tamago.adapters.fronts.matrix.events import NAME, USER
from tamago.adapters.fronts.matrix.front import MatrixFront
from tamago.app import App
from tamago.application.chat.front import FrontError
from tamago.application.chat.rooms import Rooms
from tamago.application.upkeep.checks import Finding
from tamago.domain.errors import UsageError
from tamago.projections.rooms import ROOMS, stored_rooms
from tamago.settings import Settings
from tamago.wiring.conversation import switch_on

if TYPE_CHECKING:
    from tamago.adapters.fronts.matrix.client import Client


def install(app: App) -> None:
    app.database.projections.append(ROOMS)
    rooms = Rooms(app.store, partial(stored_rooms, app.database))
    health, owners = HealthFile(app.settings.database, "Matrix"), partial(_owners, app.settings)
    front = MatrixFront(partial(_connect, app), owners, rooms, health)
    app.chats.fronts[NAME] = front
    if app.settings.matrix_token or app.settings.matrix_homeserver:
        app.checks.append(partial(check, app, front))
    if app.settings.matrix_token:
        switch_on(app, front)


def check_settings(settings: Settings) -> None:
    """Raises UsageError for what no retry would mend."""
    server, token = settings.matrix_homeserver, settings.matrix_token
    if not (server or token):
        return
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", server):
        raise UsageError("Set TAMAGO_MATRIX_HOMESERVER to a URL, such as https://matrix.org.")
    if not (token and re.fullmatch(r"[!-~]+", token.get_secret_value())):
        raise UsageError("TAMAGO_MATRIX_TOKEN holds no token. `tamago setup matrix` gets one.")
    require_extra()
    from tamago.adapters.http import proxy_for

    proxy_for(server)
    _owners(settings)


def require_extra() -> None:
    if not (find_spec("nio") and find_spec("vodozemac")):
        raise UsageError("Matrix needs Tamago's extra `matrix`. Install it as `tamago[matrix]`.")


def _owners(settings: Settings) -> tuple[str, ...]:
    for user in settings.matrix_allow_users:
        if not re.fullmatch(USER, user):
            raise UsageError(f"TAMAGO_MATRIX_ALLOW_USERS: {user!r} is not like @name:example.org.")
    return settings.matrix_allow_users


def _connect(app: App) -> "Client":
    check_settings(settings := app.settings)
    if settings.matrix_token is None:
        raise UsageError("Matrix is off, as TAMAGO_MATRIX_TOKEN is empty.")
    from tamago.adapters.fronts.matrix.client import Client

    (folder := settings.config_base / NAME).mkdir(mode=0o700, exist_ok=True)
    client = Client(settings.matrix_homeserver, settings.matrix_token.get_secret_value(), folder)
    app.closers.append(client.close)
    return client


async def check(app: App, front: MatrixFront) -> list[Finding]:
    try:
        return await front.check(app.chats.people)
    except (FrontError, UsageError) as error:
        return [Finding("Matrix", "error", str(error))]
