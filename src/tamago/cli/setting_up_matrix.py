"""The dialogue of `tamago setup matrix`. It logs the bot in, and keeps the token only."""

import asyncio

import typer

from tamago.adapters.config_folder import prepare_config_folder
from tamago.adapters.fronts.terminal.text import printable
from tamago.cli.setting_up import ask_secret, complain, keep
from tamago.domain.errors import TamagoError
from tamago.settings import Settings
from tamago.wiring import matrix


def set_up_matrix() -> None:
    matrix.require_extra()
    prepare_config_folder((settings := Settings.load()).config_base)
    server = settings.matrix_homeserver or "https://matrix.org"
    typer.echo("The bot needs a Matrix account of its own. Register one first, as with Element.")
    while True:
        server = typer.prompt("Homeserver", server).strip()
        server = server if "://" in server else f"https://{server}"
        bot, password = typer.prompt("The bot's user name").strip(), ask_secret("Its password")
        question = "Your own id, as @me:example.org (Enter to pair later)"
        owners = typer.prompt(question, "", show_default=False).strip()
        values = {"matrix_homeserver": server} | ({"matrix_allow_users": owners} if owners else {})
        try:
            matrix.check_settings(chosen := Settings.load(**values, matrix_token="to-come"))
            bot, token = asyncio.run(_log_in(server, bot, password))
            if bot in chosen.matrix_allow_users:
                raise TamagoError("The bot never hears its own account. Register another for it.")
        except TamagoError as error:
            complain(error)
        else:
            keep(values | {"matrix_token": token})
            typer.echo(f"Start `tamago serve`, and invite {printable(bot)} to a direct chat.")
            return


async def _log_in(server: str, user: str, password: str) -> tuple[str, str]:
    """Gives the bot's full id, and the token of a new device."""
    import nio

    from tamago.adapters.fronts.connection import reaching, session_with

    method, path, body = nio.Api.login(user, password, device_name="Tamago")
    with reaching("Matrix"):
        async with (
            asyncio.timeout(30),
            session_with(server) as http,
            http.request(
                method, server.rstrip("/") + path, data=body, allow_redirects=False
            ) as response,
        ):
            answer = await response.json() if response.content_type == "application/json" else {}
    if "access_token" not in answer:
        reason = answer.get("error", "This is not the URL of a homeserver's client API.")
        raise TamagoError(f"The login failed: {printable(str(reason))}")
    return answer["user_id"], answer["access_token"]
