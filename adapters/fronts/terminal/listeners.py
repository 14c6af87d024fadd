"""Shows a run in the chat, and puts its questions there."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tamago.adapters.fronts.terminal.audience import TerminalAudience
from tamago.application.chat.questions import for_whom
from tamago.application.engine.run import Run
from tamago.domain.agent.outages import OutageAnnounced
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.engine.events import Entry, RunResumed

if TYPE_CHECKING:
    from tamago.adapters.fronts.terminal.chat import TerminalChat

ASIDE = "The question can wait: `,answer TEXT` answers it."
_OR_LATER = "Type your answer, or `,later` to chat on meanwhile."


@dataclass
class Question:
    """A question on the screen. Unless it is `aside`, it takes the next line."""

    run: str
    address: str
    asked: AskPerson
    aside: bool
    in_background: bool = False


class Listener(TerminalAudience):
    """Leaves out what a job says, since that comes through the outbox."""

    def __init__(self, chat: "TerminalChat", run: Run) -> None:
        super().__init__(chat.screen)
        self.named = chat.named
        self._chat, self._delivered = chat, run.started.deliver
        self.streams = not (run.started.deliver or run.started.unprompted)
        was_parked = run.entries[-1].event == RunResumed(counted=False)
        self._aside = run.started.deliver or was_parked
        self._started = run.started

    def saw(self, entry: Entry) -> None:
        said = isinstance(entry.event, Remarked | LoopEnded | OutageAnnounced)
        if not (self._started.in_background or (self._delivered and said)):
            super().saw(entry)

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        chat = self._chat
        if question.choices and chat.piped:
            return None
        # One at a time, so that an answer is always to the question shown last.
        async with chat.turn_to_approve if question.choices else self.turn_to_ask:
            pending = Question(run, address, question, self._aside and not question.choices)
            pending.in_background = self._started.in_background
            shown = question.but(question=for_whom(self._started) + question.question)
            self.pose(shown, "" if question.choices else ASIDE if pending.aside else _OR_LATER)
            chat.questions.insert(0, pending)
            chat.changed.set()
            try:
                return await chat.core.questions.wait(run, address)
            finally:
                self._aside = False
                chat.questions[:] = [each for each in chat.questions if each is not pending]
                chat.changed.set()
