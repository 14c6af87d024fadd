"""Each front behind the same few verbs, so that one suite can hold them all to the contract."""

import pytest

from tamago.adapters.fronts.terminal.screen import Screen
from tamago.adapters.fronts.web.looks import Look
from tamago.cli.chatting import open_chat
from tamago.wiring.conversation import switch_on
from tamago.wiring.web_pages import chat_api, web_front
from tests.support.bot_server import OWNER, StrictBot
from tests.support.matrix_stage import MatrixStage
from tests.support.stage import Stage, TelegramStage
from tests.support.toy_front import ToyFront, ToyService
from tests.webchat.ui import CHANNEL, new_key


class Rig(Stage):
    """Tamago with one front. The model echoes, and the shell only notes its commands."""

    async def open_gateway(self):
        return self.app.gateways.of(await self.front())

    def rests(self, parked):
        return False

    async def exchange(self, text, **who):
        await self.say(text, **who)
        await self.settled()


class Telegram(TelegramStage, Rig):
    channel, other = f"telegram/chat/{OWNER}", 2002

    async def say(self, text, user=OWNER):
        return self.bot.push(message=self.bot.message(text, user=user))

    async def approve(self):
        await self.until(lambda: any(message["reply_markup"] for message in self.bot.sent))
        self.bot.press(self.bot.sent[-1], "once")

    def cut_next_send(self):
        self.bot.fail("sendMessage", "drop")


class Matrix(MatrixStage, Rig):
    other = "@other:localhost"

    async def approve(self):
        await self.until(lambda: any("React with" in text for text in self.texts()))
        self.react(self.shown()[-1], "👍")

    def cut_next_send(self):
        self.server.fail("/send/", "drop")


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


class Web(Rig):
    """Its texts are all that the page has shown, less what was delivered before a crash."""

    channel = CHANNEL

    def __init__(self, folder):
        super().__init__(folder)
        self._shown = {}

    async def start(self, entries=(), **settings):
        self._cleared = {e.event.item for e in entries if getattr(e.event, "last", False)}
        await super().start(entries, **settings)

    async def front(self):
        self.api = chat_api(self.app, web_front(self.app))
        return self.api.front

    async def say(self, text):
        await self.api.conversations.say(self.channel, new_key(), text)

    async def approve(self):
        [question] = self._page()["questions"]
        await self.api.conversations.approve(CHANNEL, new_key(), question["buttons"]["Allow once"])

    def unconfirmed(self):
        return []

    def texts(self):
        page = self._page()
        for turn in (turn for turn in page["turns"] if turn["run"] not in self._cleared):
            parts = (part for part in turn["parts"] if part["kind"] == "text")
            self._shown |= {(turn["run"], part["id"]): part["text"] for part in parts}
        self._shown |= {each["key"]: each["title"] + each["html"] for each in page["questions"]}
        return list(self._shown.values())

    def clear(self):
        self._shown.clear()

    def _page(self):
        return self.api.looks.read(self.channel, Look())


@pytest.fixture(params=["telegram", "matrix", "terminal", "toy", "web"])
async def rig(request, tmp_path):
    """A started front. Whatever happens on it must replay."""
    bot = StrictBot()
    if request.param == "telegram":
        rig = Telegram(tmp_path, bot, telegram_allow_users=(OWNER,))
    else:
        rig = {"matrix": Matrix, "terminal": Terminal, "toy": Toy, "web": Web}[request.param](
            tmp_path
        )
    await rig.start()
    yield rig
    try:
        await rig.assert_that_all_replays()
    finally:
        await rig.stop()
    assert bot.violations == []
