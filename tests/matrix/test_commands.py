"""`setup matrix`, `doctor`, `health` and `serve`'s checks of the settings."""

import asyncio

import pytest

from tamago.adapters.saved_settings import read_saved
from tamago.domain.errors import UsageError
from tamago.settings import Settings
from tamago.wiring import matrix
from tests.support.cli import Cli
from tests.support.homeserver import Homeserver, token_of
from tests.support.matrix_stage import BOT, OWNER


async def test_setup_keeps_the_token_of_a_login_and_not_the_password(tmp_path):
    server, cli = await Homeserver().start(), Cli(tmp_path)

    def set_up(password, owner=OWNER):
        answers = f"{server.url}\ntamago\n{password}\n{owner}\n"
        return asyncio.to_thread(cli, "setup", "matrix", input=answers)

    assert "The login failed" in (await set_up("wrong")).stderr
    assert "its own account" in (await set_up("correct horse", BOT)).stderr
    assert BOT in (await set_up("correct horse")).stdout
    await server.close()
    assert read_saved(cli.config) == {
        "matrix_homeserver": server.url,
        "matrix_token": token_of(BOT),
        "matrix_allow_users": OWNER,
    }


async def test_doctor_tells_whose_the_token_is_or_why_it_cannot(stage):
    async def findings():
        [check] = [c for c in stage.app.checks if getattr(c, "func", None) is matrix.check]
        return [(each.level, each.text) for each in await check()]

    await stage.exchange("hi")
    assert await findings() == [("ok", f"the token is {BOT}'s")]
    stage.gateway.front.client.access_token = "revoked"
    [(level, text)] = await findings()
    assert (level, "M_UNKNOWN_TOKEN" in text) == ("error", True)


@pytest.mark.parametrize(
    ("wrong", "blamed"),
    [
        ({"matrix_homeserver": ""}, "HOMESERVER"),
        ({"matrix_homeserver": "matrix.org"}, "HOMESERVER"),
        ({"matrix_token": None}, "TOKEN"),
        ({"matrix_token": "two\nlines"}, "TOKEN"),
        ({"matrix_allow_users": "@me:a.org, you"}, "ALLOW_USERS: 'you'"),
    ],
)
def test_a_wrong_setting_is_named(wrong, blamed):
    right = {"matrix_homeserver": "http://127.0.0.1:9/", "matrix_token": "token"}
    with pytest.raises(UsageError, match=f"TAMAGO_MATRIX_{blamed}"):
        matrix.check_settings(Settings.alone(**right | wrong))
