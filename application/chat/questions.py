"""The questions that runs put to people. The log keeps each answer, so none is asked twice."""

import asyncio

from tamago.application.chat.front import Limits
from tamago.application.chat.views import Delivery, OutboxView
from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.domain.agent.questions import AskPerson, PersonAnswered
from tamago.domain.chat.events import AnswerGiven
from tamago.domain.chat.people import Role
from tamago.domain.engine.events import RunStarted
from tamago.domain.redaction import Redactor
from tamago.domain.text import brief

LABELS = {
    "once": "Allow once",
    "conversation": "In this conversation",
    "schedule": "For this schedule",
    "always": "Always this one",
    "no": "No",
}


def buttons(key: str, question: AskPerson) -> dict[str, str]:
    return {LABELS.get(c, c): f"{key}:{n}" for n, c in enumerate(question.choices)}


def for_whom(started: RunStarted | None) -> str:
    """A line to put before a background task's question, which comes amid other talk."""
    if started and started.in_background:
        return f"For the background task “{brief(started.input)}”:\n"
    return ""


def how_to_answer(question: AskPerson, limits: Limits) -> str:
    if not question.choices:
        return "\n\n(Reply to this message to answer.)"
    how = "React with 👍 or 👎, or reply" if limits.reactions else "Reply"
    return "" if limits.buttons else f"\n\n({how} with one of: {', '.join(question.choices)}.)"


def may_answer(item: Delivery, role: Role) -> bool:
    """Whether a question is open to this role. A guest's words stay out of others' runs."""
    if not isinstance(item.content, AskPerson) or item.answer is not None:
        return False
    return role != "guest" or bool(item.started and item.started.guest and not item.content.choices)


class Questions:
    """Asks a run's question, and wakes the run once its answer is stored."""

    def __init__(self, store: Store, view: OutboxView, redactor: Redactor) -> None:
        self._store, self._view, self._redactor = store, view, redactor
        self._answered = asyncio.Event()

    async def perform(self, effect: AskPerson, run: Run, address: str) -> PersonAnswered:
        """Asks the run's audience, unless the answer came before the run was resumed."""
        if (item := await self.find(run.id, address)) and item.answer is not None:
            return PersonAnswered(text=item.answer)
        return PersonAnswered(text=await run.audience.ask(run.id, address, effect))

    async def find(self, run: str, address: str) -> Delivery | None:
        return await self._store.do_inline(lambda: self._view.question(run, address))

    async def wait(self, run: str, address: str) -> str | None:
        """Gives the answer, however long it takes to come."""
        while True:
            answered = self._answered
            item = await self.find(run, address)
            if item is None or item.answer is not None:
                return item.answer if item else None
            await answered.wait()

    async def answer(self, item: Delivery, text: str, key: str = "") -> None:
        """Stores an answer. `key` is that of the update which brought it."""
        given = AnswerGiven(question=item.key, text=self._redactor.text(text))
        await self._store.publish(item.channel, given, stream=key)
        self._answered.set()
        self._answered = asyncio.Event()
