"""A run's questions to its chat. The outbox sends them, and the log keeps their answers."""

import asyncio

from tamago.application.telegram.line import Line
from tamago.application.telegram.ports import Owed, Pressed
from tamago.domain.agent.questions import AskPerson
from tamago.domain.engine.events import RunStarted
from tamago.domain.telegram.events import AnswerGiven
from tamago.domain.telegram.incoming import Incoming, Role


class Questions:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._answered = asyncio.Event()

    async def answer(self, run: str, address: str) -> str | None:
        """Waits for as long as it takes."""
        line = self._line
        while True:
            answered = self._answered
            owed = await line.store.do_inline(lambda: line.debts.question(run, address))
            if owed is None or owed.answer is not None:
                return owed.answer if owed else None
            await answered.wait()

    async def pressed(self, key: str, pressed: Pressed, role: Role) -> bool:
        """Whether the press answered a question. Its data comes from the client, unchecked."""
        item, _, index = pressed.data.partition(":")
        owed, question = await self._open(item, pressed.chat)
        choices = {str(n): choice for n, choice in enumerate(question.choices if question else ())}
        if role == "guest" or owed is None or index not in choices:
            text = "Only an owner can answer this." if role == "guest" else "This is settled."
            self._line.spawn(self._line.bot.acknowledge(pressed, text, close=role != "guest"))
            return False
        await self._record(key, owed, choices[index])
        text = f"Answered: {choices[index]}"
        self._line.spawn(self._line.bot.acknowledge(pressed, text, close=True))
        return True

    async def replied(self, item: str, message: Incoming) -> bool:
        """Whether the reply answered a question. A guest's words stay out of others' runs."""
        owed, question = await self._open(item, message.chat)
        if not (owed and question and message.text) or question.choices or message.command:
            return False
        started = owed.start.event
        if message.role == "guest" and not (isinstance(started, RunStarted) and started.guest):
            return False
        await self._record(message.key, owed, message.text)
        return True

    async def _open(self, item: str, chat: int) -> tuple[Owed, AskPerson] | tuple[None, None]:
        owed = await self._line.store.do_inline(lambda: self._line.debts.item(item))
        if owed and owed.content and isinstance(question := owed.content.event, AskPerson):
            here = self._line.place(owed.channel).chat == chat
            return (owed, question) if here and owed.answer is None else (None, None)
        return None, None

    async def _record(self, key: str, owed: Owed, text: str) -> None:
        given = AnswerGiven(question=owed.key, text=text)
        await self._line.store.publish(owed.channel, given, stream=key)
        self._answered.set()
        self._answered = asyncio.Event()
