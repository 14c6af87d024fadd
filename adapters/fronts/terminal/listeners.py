"""The audiences that put a run's questions to a chat, and hand it what is typed meanwhile."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tamago.adapters.fronts.terminal.audience import TerminalAudience
from tamago.domain.agent.questions import AskPerson, InboxChecked

if TYPE_CHECKING:
    from tamago.adapters.fronts.terminal.chat import Chat

ASIDE = "The question can wait: `,answer TEXT` answers it."
_OR_LATER = "Type your answer, or `,later` to chat on meanwhile."


@dataclass
class Question:
    """Unless it is `aside`, it takes the next line."""

    run: str
    asked: AskPerson
    answer: asyncio.Future[str]
    aside: bool


class Visitor(TerminalAudience):
    """Follows a run that the chat did not start, such as a scheduled one, and asks for it."""

    def __init__(self, chat: "Chat", *, aside: bool = True) -> None:
        super().__init__(chat.screen)
        self.named = chat.named
        self._chat, self._aside = chat, aside

    def text(self, address: str, piece: str) -> None:
        """Its result is shown by whoever started it."""

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        chat = self._chat
        if question.choices and chat.piped:
            return None
        # One at a time, so that an answer is always to the question shown last.
        async with chat.turn_to_approve if question.choices else self.turn_to_ask:
            aside = self._aside and not question.choices
            pending = Question(run, question, asyncio.Future(), aside)
            self.pose(question, "" if question.choices else ASIDE if aside else _OR_LATER)
            chat.questions.insert(0, pending)
            chat.advance()
            try:
                return await pending.answer
            finally:
                self._aside = False
                chat.questions[:] = [each for each in chat.questions if each is not pending]
                chat.changed.set()


class Listener(Visitor):
    """Follows one of the chat's own turns, and hands it what is typed meanwhile."""

    text = TerminalAudience.text

    async def inbox(self) -> InboxChecked:
        return self._chat.hand_over(self)
