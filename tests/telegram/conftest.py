import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest

from tamago.adapters.clock import SystemClock
from tamago.application.history.replay import replay
from tamago.bootstrap import open_app
from tamago.settings import Settings
from tamago.testing import ScriptedModel
from tests.support.bot_server import OWNER, BotServer


class HurriedClock(SystemClock):
    """The bot's loops sleep side by side, which a clock that stands still cannot serve."""

    SPEED = 40

    def __init__(self):
        super().__init__()
        self.skipped = 0

    def now(self):
        seconds = time.monotonic() * self.SPEED + self.skipped
        return datetime(2030, 1, 7, tzinfo=UTC) + timedelta(milliseconds=int(seconds * 1000))

    async def sleep(self, seconds):
        await asyncio.sleep(seconds / self.SPEED)


class Stage:
    """The real bot and shell, talking HTTP to the loopback server. The model echoes by default."""

    def __init__(self, folder, bot):
        self.bot, self.clock, self.app = bot, HurriedClock(), None
        self.model = ScriptedModel(otherwise=lambda request: f"Re: {request.messages[-1].text}")
        self.config, self.workspace = folder / "config", folder / "workspace"
        self.workspace.mkdir()
        self.settings = {"config_base": self.config, "workspace": self.workspace, "approval": "off"}

    async def start(self, **settings):
        self.settings |= settings
        loaded = Settings.load(telegram_token=self.bot.token, **self.settings)
        self.app = open_app(loaded, provider=self.model, clock=self.clock)
        gateway = self.app.gateways.of(self.app.chats.fronts["telegram"])
        self._service = asyncio.create_task(gateway.serve())

    async def stop(self):
        self._service.cancel()
        await asyncio.gather(self._service, return_exceptions=True)
        await self.app.close()

    async def restart(self, **settings):
        await self.stop()
        await self.start(**settings)

    async def until(self, condition):
        deadline = time.monotonic() + 20
        while not (result := condition()):
            assert time.monotonic() < deadline, f"still waiting; the bot sent {self.bot.sent[-5:]}"
            await asyncio.sleep(0.005)
        return result

    async def settled(self):
        """Waits until every update is confirmed, every run has ended or parked, and all is sent."""
        app = self.app
        inbox, outbox = app.chats.inbox, app.chats.outbox

        def idle():
            working = any(not each.run.parked for each in app.runner.running.values())
            if self.bot.updates or working or inbox.waiting():
                return False
            return all(r.status == "parked" for r in app.runs.unfinished()) and not outbox.due()

        await self.until(idle)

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
        return repr(self.app.log.at(range(1, self.app.log.head() + 1)))

    def projected(self):
        tables = ("chat_messages", "people", "chat_moves", "outbox")
        with self.app.database.reading() as connection:
            return [sorted(connection.exec_driver_sql(f"SELECT * FROM {t}").all()) for t in tables]


@pytest.fixture
def bot(monkeypatch):
    with BotServer() as server:
        monkeypatch.setenv("TAMAGO_TELEGRAM_API_BASE", server.url)
        monkeypatch.setenv("TAMAGO_TELEGRAM_ALLOW_USERS", str(OWNER))
        yield server
    assert server.violations == []


@pytest.fixture
async def idle(tmp_path, bot):
    """A stage that the test starts. Whatever happens on it must replay and rebuild."""
    stage = Stage(tmp_path, bot)
    yield stage
    try:
        for run in stage.app.runs.latest():
            assert (await replay(stage.app.log.stream(run.id))).result != "diverged"
        live = stage.projected()
        stage.app.database.rebuild()
        assert stage.projected() == live
    finally:
        await stage.stop()


@pytest.fixture
async def stage(idle):
    await idle.start()
    return idle
