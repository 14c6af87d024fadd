"""The bot and a real shell in virtual time, against the strict Bot API."""

import pytest

from tests.support.bot_server import OWNER, BotServer, StrictBot
from tests.support.stage import TelegramStage

over_http = pytest.mark.parametrize("bot", ["http"], indirect=True)
"""For a test of what lies between the adapter and a socket. The others run in memory."""


class Chats(TelegramStage):
    def __init__(self, folder, bot):
        super().__init__(folder, bot, real_shell=True, telegram_allow_users=(OWNER,))

    async def say(self, text=None, **fields):
        """The bot's last message in that chat, once all is quiet."""
        chat = self.bot.say(text, **fields)["chat"]["id"]
        await self.settled()
        return (self.bot.messages(chat) or [None])[-1]

    @property
    def prompt(self):
        """Everything in the conversation of the last request."""
        conversation = self.model.requests[-1].conversation
        return "\n".join(getattr(message, "content", message.text) for message in conversation)

    def stored(self):
        """Every event, as text."""
        return repr(self.log())

    def projected(self):
        tables = ("chat_messages", "people", "chat_moves", "outbox")
        with self.app.database.reading() as connection:
            return [sorted(connection.exec_driver_sql(f"SELECT * FROM {t}").all()) for t in tables]


@pytest.fixture
def bot_over_http():
    with BotServer() as server:
        yield server
    assert server.violations == []


@pytest.fixture
def bot(request):
    http = getattr(request, "param", "") == "http"
    yield (bot := request.getfixturevalue("bot_over_http") if http else StrictBot())
    assert bot.violations == []


@pytest.fixture
async def idle(tmp_path, bot):
    """A stage that the test starts. Whatever happens on it must replay and rebuild."""
    stage = Chats(tmp_path, bot)
    yield stage
    try:
        await stage.assert_that_all_replays()
        live = stage.projected()
        stage.app.database.rebuild()
        assert stage.projected() == live
    finally:
        await stage.stop()


@pytest.fixture
async def stage(idle):
    await idle.start()
    return idle
