"""People for a run to ask."""

import asyncio

from tamago.application.engine.audience import Audience
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.messages import UserMessage


class Person(Audience):
    """Gives the answers in order, and waits for `will_answer` when they run out."""

    def __init__(self, *answers):
        self.answers = asyncio.Queue()
        self.asked = asyncio.Event()
        self.questions, self.waiting, self.streamed = [], [], ""
        for answer in answers:
            self.will_answer(answer)

    def will_answer(self, answer):
        self.answers.put_nowait(answer)

    async def ask(self, run, address, question):
        self.questions.append(question.question)
        self.asked.set()
        return await self.answers.get()

    async def inbox(self):
        texts, self.waiting = self.waiting, []
        return InboxChecked(messages=tuple(UserMessage(text=text) for text in texts))

    def text(self, address, piece):
        self.streamed += piece
