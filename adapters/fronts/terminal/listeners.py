"""Shows a run in the chat, and puts its questions there."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from tamago.adapters.fronts.terminal.audience import TerminalAudience
from tamago.adapters.fronts.terminal.screen import Screen
from tamago.application.chat.questions import for_whom
from tamago.application.engine.run import Run
from tamago.domain.agent.outages import OutageAnnounced
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.engine.events import Entry, RunResumed

ASIDE = "The question can wait: `,answer TEXT` answers it."
_OR_LATER = "Type your answer, or `,later` to chat on meanwhile."


@dataclass
class Question:
    """A question on the screen. Unless it is `aside`, it takes the next line."""

    run: str
    address: str
    asked: AskPerson
    aside: bool
    in_background: bool


class Listener(TerminalAudience):
    """Shows a run in the chat, but for what a job says, which comes through the outbox.

    All the runs of a chat share `turn_to_approve`, which is None where nobody can approve.
    """

    def __init__(
        self,
        screen: Screen,
        run: Run,
        turn_to_approve: asyncio.Lock | None,
        answer_to: Callable[[Question], Awaitable[str | None]],
    ) -> None:
        super().__init__(screen)
        self._turn_to_approve, self._answer_to = turn_to_approve, answer_to
        self.streams = not (run.started.deliver or run.started.unprompted)
        was_parked = run.entries[-1].event == RunResumed(counted=False)
        self._aside = run.started.deliver or was_parked
        self._started = run.started

    def saw(self, entry: Entry) -> None:
        said = isinstance(entry.event, Remarked | LoopEnded | OutageAnnounced)
        if not (self._started.in_background or (self._started.deliver and said)):
            super().saw(entry)

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        # One at a time, so that an answer is always to the question shown last.
        turn = self._turn_to_approve if question.choices else self.turn_to_ask
        if turn is None:
            return None
        async with turn:
            aside = self._aside and not question.choices
            shown = question.but(question=for_whom(self._started) + question.question)
            self.pose(shown, "" if question.choices else ASIDE if aside else _OR_LATER)
            pending = Question(run, address, question, aside, self._started.in_background)
            try:
                return await self._answer_to(pending)
            finally:
                self._aside = False
