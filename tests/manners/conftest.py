"""Telegram and the terminal over one log, in virtual time."""

import pytest

from tamago.testing import Scenario

OWNER, GROUP = 7, -100


class Home(Scenario):
    async def say(self, text="", *, seconds=8, **fields):
        self.telegram.send(text, **fields)
        await self.wait(seconds)

    def texts(self, chat=OWNER):
        return self.telegram.texts(chat)

    @property
    def prompt(self):
        conversation = self.model.requests[-1].conversation
        return "\n".join(getattr(message, "content", message.text) for message in conversation)


def saying(text, answer):
    return answer.but(message=answer.message.but(text=text))


@pytest.fixture
async def home(tmp_path):
    """The bot is on. Whatever happens must replay."""
    async with Home(tmp_path, telegram_allow_users=(OWNER,)) as home:
        assert home.telegram.owner == OWNER
        yield home
        assert "diverged" not in [verdict.result for verdict in await home.replayed()]
