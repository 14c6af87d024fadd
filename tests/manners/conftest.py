"""Telegram and the terminal over one log, in virtual time."""

import itertools

import pytest

from tamago.application.history.replay import replay
from tamago.testing import FakeShell, ScriptedModel
from tamago.world.world import BOT, World

OWNER, GROUP = 7, -100


class Home:
    def __init__(self, folder):
        self.folder, self.model, self.shell = folder, ScriptedModel(), FakeShell()
        self.settings = {"approval": "off", "telegram_allow_users": (OWNER,)}
        self._numbers, self._earlier = itertools.count(1), []

    async def start(self, **parts):
        parts |= {"provider": self.model, "shell": self.shell, "bot": BOT}
        self.world = await World(self.folder, **parts, **self.settings).__aenter__()
        self.app, self.telegram, self.wait = self.world.app, self.world.telegram, self.world.wait

    async def restart(self, **settings):
        self.settings |= settings
        await self.world.__aexit__()
        self._earlier = self.messages
        await self.start(start=self.world.clock.now())
        await self.wait(0)

    async def say(self, text=None, *, user=OWNER, chat=None, seconds=8, **fields):
        number, chat = next(self._numbers), chat or user
        message = {"message_id": number, "date": 0, "from": {"id": user, "first_name": "A"}}
        message["chat"] = {"id": chat, "type": "supergroup" if chat < 0 else "private"}
        message |= fields | ({"text": text} if text else {})
        self.telegram.push({"update_id": number, "message": message})
        await self.wait(seconds)

    def file(self, data, **fields):
        self.telegram.files[name := f"file{len(self.telegram.files)}"] = data
        return {"file_id": name, "file_size": len(data), **fields}

    @property
    def messages(self):
        return [*self._earlier, *self.telegram.messages.values()]

    def texts(self, chat=OWNER):
        return [message.text for message in self.messages if message.chat == chat]

    @property
    def prompt(self):
        conversation = self.model.requests[-1].conversation
        return "\n".join(getattr(message, "content", message.text) for message in conversation)


def saying(text, answer):
    return answer.but(message=answer.message.but(text=text))


@pytest.fixture
async def home(tmp_path):
    """Whatever happens in it must replay."""
    await (home := Home(tmp_path)).start()
    yield home
    streams = [home.app.log.stream(run.id) for run in home.app.runs.latest()]
    await home.world.__aexit__()
    assert "diverged" not in [(await replay(entries)).result for entries in streams]
