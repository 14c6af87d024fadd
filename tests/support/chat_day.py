"""Conversations in Telegram that pass through every layer, in virtual time.

The bot is the real one, and asks its model over HTTP. Only Telegram's servers and the shell are
stand-ins.
"""

from contextlib import asynccontextmanager
from itertools import chain, count

from tamago.testing import FakeShell
from tamago.world.world import BOT, World
from tests.support.model_server import ModelServer

OWNER = 7


class Day:
    def __init__(self, world, server):
        self.world, self.server, self.app, self.shell = world, server, world.app, world.app.shell
        self.chat, self._numbers = OWNER, count(1)

    def send(self, text, *, user=OWNER, kind="message", **fields):
        """Pushes a message, and gives it as Telegram would show it in a reply."""
        number, now = next(self._numbers), int(self.world.clock.now().timestamp())
        sender = {"id": user, "first_name": f"User {user}"}
        message = {"message_id": number, "date": now, "chat": {"id": self.chat}, "from": sender}
        message |= {"text": text, **fields}
        self.world.telegram.push({"update_id": number, kind: message})
        return message

    async def say(self, text, *replies, **fields):
        """A whole turn, whose run's id it gives."""
        self.server.will(*replies)
        self.send(text, **fields)
        await self.world.finish()
        return self.last_run

    async def press(self, label):
        """Presses the button with these words on the chat's latest message."""
        question = self.world.telegram.messages[max(self.world.telegram.messages)]
        buttons = chain(*question.fields["reply_markup"]["inline_keyboard"])
        data = next(each["callback_data"] for each in buttons if label in each["text"])
        on = {"chat": {"id": self.chat}, "message_id": question.id}
        press = {"id": "1", "from": {"id": OWNER}, "message": on, "data": data}
        self.world.telegram.push({"update_id": next(self._numbers), "callback_query": press})
        await self.world.finish()

    @property
    def last_run(self):
        return self.app.runs.find("last").id

    @property
    def channel(self):
        return f"telegram/chat/{self.chat}"

    @property
    def texts(self):
        return [each.text for each in self.world.telegram.messages.values()]


@asynccontextmanager
async def chat_day(folder, *, model="openai:gpt-6.2-sol", real_shell=False, **settings):
    with ModelServer() as server:
        settings = {"llm_model": model, "approval": "off", **server.settings, **settings}
        async with World(
            folder,
            provider=None,
            shell=None if real_shell else FakeShell(),
            bot=BOT,
            telegram_allow_users=(OWNER,),
            **settings,
        ) as world:
            yield Day(world, server)
