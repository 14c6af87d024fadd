"""The calling program as a run's audience: it reads the text, answers, and validates."""

import asyncio
from typing import Any

from pydantic import TypeAdapter

from tamago.application.engine.audience import Audience
from tamago.domain.agent.model import ModelAnswered, ModelFailed
from tamago.domain.agent.questions import AskPerson, PersonAnswered
from tamago.domain.engine.events import Entry
from tamago.domain.errors import Stopped
from tamago.sdk.approver import Approver, ApproveRaised


class Caller(Audience):
    """A program's audience. `answer` is a waiting question's address, and the answer to it."""

    def __init__(
        self,
        approver: Approver | None,
        output: TypeAdapter[Any] | None = None,
        answer: tuple[str, str] | None = None,
    ) -> None:
        self.output = output
        self.failure: ApproveRaised | None = None
        self._approver, self._answer = approver, answer
        self._answered = asyncio.Event()
        self._outputs: dict[str, Any] = {}

    def saw(self, entry: Entry) -> None:
        if isinstance(entry.event, PersonAnswered):
            self._answered.set()

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        if self._answer and self._answer[0] == address:
            return self._answer[1]
        if self._answer:
            # Parking now would end the run's other branches, and lose the answer with them.
            await self._answered.wait()
        if not (question.choices and self._approver):
            return await super().ask(run, address, question)
        try:
            return await self._approver.choice(run, question)
        except ApproveRaised as failure:
            self.failure = failure
            raise Stopped from None

    def read_output(self, text: str) -> Any:
        """Gives the answer as the caller's type, whose validators run once. Without one, None."""
        if self.output and text not in self._outputs:
            self._outputs[text] = self.output.validate_json(text)
        return self._outputs.get(text)


class StreamReader(Caller):
    """Queues a reply's text. A retried call's repeated start is left out."""

    def __init__(self, approver: Approver | None) -> None:
        super().__init__(approver)
        self.pieces: asyncio.Queue[str | None] = asyncio.Queue()
        self._written = self._shown = self._gap = ""
        """What this model call has written, what it or its failed tries have shown, and what
        stands before the next message's text."""

    def text(self, address: str, piece: str) -> None:
        self._written += piece
        if self._shown.startswith(self._written):
            return
        if not self._written.startswith(self._shown):
            self._shown, self._gap = "", "\n\n"
        self.pieces.put_nowait(self._gap + self._written[len(self._shown) :])
        self._shown, self._gap = self._written, ""

    def saw(self, entry: Entry) -> None:
        super().saw(entry)
        if isinstance(entry.event, ModelFailed):
            self._written = ""
        elif isinstance(entry.event, ModelAnswered):
            if not self._written:
                self.text(entry.address, entry.event.answer.message.text)
            self._gap = "\n\n" if self._shown else self._gap
            self._written = self._shown = ""
