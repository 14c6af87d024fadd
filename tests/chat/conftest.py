"""Each front behind the same few verbs, so that one suite can hold them all to the contract."""

import asyncio
import itertools
import time

import pytest

from tamago.adapters.fronts.terminal.screen import Screen
from tamago.application.history.replay import replay
from tamago.bootstrap import open_app
from tamago.cli.chatting import open_chat
from tamago.settings import Settings
from tamago.testing import FakeShell, ScriptedModel
from tamago.wiring.conversation import switch_on
from tests.support.bot_server import OWNER, BotServer
from tests.support.toy_front import ToyFront, ToyService
from tests.telegram.conftest import HurriedClock


class Rig:
    """Tamago with one front. The model echoes, and the shell only notes its commands."""

    def __init__(self, folder):
        self.clock, self.shell = HurriedClock(), FakeShell()
        self.model = ScriptedModel(otherwise=lambda request: f"Re: {request.messages[-1].text}")
        self.settings = {"config_base": folder / "config", "workspace": folder, "approval": "off"}
        self._folders = (folder / f"crash-{n}" for n in itertools.count())

    async def start(self, entries=(), **settings):
        self.settings |= settings
        parts = {"provider": self.model, "shell": self.shell, "clock": self.clock}
        self.app = open_app(Settings.load(**self.settings), **parts)
        if entries:
            self.app.log.append(entries)
        self.gateway = self.app.gateways.of(await self.front())
        self._serving = asyncio.create_task(self.gateway.serve())

    async def stop(self):
        self._serving.cancel()
        await asyncio.gather(self._serving, return_exceptions=True)
        await self.app.close()

    async def restart(self, **settings):
        await self.stop()
        await self.start(**settings)

    async def crash_to(self, entries):
        """Starts again on a database that holds only these events, with an empty chat."""
        await self.stop()
        self.clear()
        self.shell = FakeShell()
        await self.start(entries, config_base=next(self._folders))
        await self.settled()

    def log(self):
        return self.app.log.at(range(1, self.app.log.head() + 1))

    async def until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, f"still waiting; the chat has {self.texts()}"
            await asyncio.sleep(0.003)

    async def settled(self):
        """Waits until every message is answered and every reply is out."""
        app = self.app
        await self.until(
            lambda: (
                not (
                    self.unconfirmed()
                    or app.runner.running
                    or app.chats.inbox.waiting()
                    or app.runs.unfinished()
                    or app.chats.outbox.due()
                )
            )
        )

    async def exchange(self, text, **who):
        await self.say(text, **who)
        await self.settled()


class Telegram(Rig):
    channel, other = f"telegram/chat/{OWNER}", 2002

    def __init__(self, folder, bot):
        super().__init__(folder)
        self.bot = bot

    async def front(self):
        return self.app.chats.fronts["telegram"]

    async def say(self, text, user=OWNER):
        return self.bot.push(message=self.bot.message(text, user=user))

    async def approve(self):
        await self.until(lambda: any(message["reply_markup"] for message in self.bot.sent))
        self.bot.press(self.bot.sent[-1], "once")

    def unconfirmed(self):
        return self.bot.updates

    def texts(self, user=OWNER):
        return self.bot.texts(user)

    def clear(self):
        self.bot.sent.clear()

    def cut_next_send(self):
        self.bot.fail("sendMessage", "drop")


class Toy(Rig):
    channel, other = "toy/owner", "other"

    def __init__(self, folder):
        super().__init__(folder)
        self.service = ToyService()

    async def front(self):
        front = self.app.chats.fronts["toy"] = ToyFront(self.service)
        switch_on(self.app, front)
        return front

    async def say(self, text, user="owner"):
        return self.service.say(text, user)

    async def approve(self):
        await self.until(lambda: any("Reply with one of" in text for text in self.texts()))
        self.service.say("y", "owner", reply_to=list(self.service.posts)[-1])

    def unconfirmed(self):
        return self.service.updates

    def texts(self, user="owner"):
        return [text for at, text in self.service.posts.values() if at == f"toy/{user}"]

    def clear(self):
        self.service.posts.clear()

    def cut_next_send(self):
        self.service.cuts += 1


class Terminal(Rig, Screen):
    """It is its own screen, and keeps the results and the questions."""

    channel = "cli"

    def __init__(self, folder):
        super().__init__(folder)
        self._shown = []

    async def front(self):
        self.chat = await open_chat(self.app, self.channel, self, yes=False, piped=False)
        return self.chat

    async def say(self, text):
        await self.chat.typed(text)

    async def approve(self):
        await self.until(lambda: self.chat.question)
        await self.chat.typed("y")

    def unconfirmed(self):
        return self.chat.busy

    def texts(self):
        return self._shown

    def clear(self):
        self._shown.clear()

    def verbatim(self, text):
        self._shown.append(text)

    def note(self, text, tone="quiet"):
        if tone in ("question", "error") or text.startswith("Stopped."):
            self._shown.append(text)


@pytest.fixture(params=["telegram", "terminal", "toy"])
async def rig(request, tmp_path, monkeypatch):
    """A started front. Whatever happens on it must replay."""
    with BotServer() as bot:
        if request.param == "telegram":
            for name, value in bot.environment.items():
                monkeypatch.setenv(name, value)
            monkeypatch.setenv("TAMAGO_TELEGRAM_ALLOW_USERS", str(OWNER))
            rig = Telegram(tmp_path, bot)
        else:
            rig = {"terminal": Terminal, "toy": Toy}[request.param](tmp_path)
        await rig.start()
        yield rig
        streams = [rig.app.log.stream(run.id) for run in rig.app.runs.latest()]
        await rig.stop()
    assert "diverged" not in [(await replay(entries)).result for entries in streams]
    assert bot.violations == []
