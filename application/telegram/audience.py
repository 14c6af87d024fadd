"""A chat as the audience of one run."""

import asyncio
from functools import cached_property

from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Runner
from tamago.application.telegram.line import Line
from tamago.application.telegram.outbox import Outbox
from tamago.application.telegram.progress import Progress
from tamago.application.telegram.questions import Questions
from tamago.application.telegram.turns import Turns
from tamago.domain.agent.questions import AskPerson, InboxChecked
from tamago.domain.engine.events import Effect, Entry, RunEnded
from tamago.domain.telegram.turn import TelegramTurnStarted


class ChatAudience(Audience):
    def __init__(
        self,
        channel: str,
        *,
        line: Line,
        runner: Runner,
        outbox: Outbox,
        turns: Turns,
        questions: Questions,
    ) -> None:
        self._channel, self._line, self._runner = channel, line, runner
        self._outbox, self._turns, self._questions = outbox, turns, questions
        self._progress = Progress(line, outbox, channel)
        self._showing: asyncio.Task[None] | None = None

    def saw(self, entry: Entry) -> None:
        self._progress.saw(entry)
        if isinstance(entry.event, RunEnded):
            # The store works in order, so the courier reads only after this is saved.
            self._progress.paused = True
            self._outbox.wake(self._channel)
        elif isinstance(entry.event, Effect) and entry.event.mode != "wait":
            self._progress.paused = not self._run.started.deliver
            if self._showing is None or self._showing.done():
                self._showing = self._line.spawn(self._progress.show(entry.stream))

    def text(self, address: str, piece: str) -> None:
        self._progress.text(address, piece)

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        if question.choices and self._run.started.guest and self._line.place(self._channel).private:
            return None
        self._progress.paused = True
        self._outbox.wake(self._channel)
        self._turns.wake(self._channel)
        return await self._questions.answer(run, address)

    async def inbox(self) -> InboxChecked:
        started = self._run.started
        if not isinstance(started, TelegramTurnStarted) or self._run.stopped:
            return InboxChecked()
        return await self._turns.take(self._channel, started.inputs[0].role)

    @cached_property
    def _run(self) -> Run:
        running = next(r for r in self._runner.running.values() if r.run.audience is self)
        running.ended.add_done_callback(self._leave)
        return running.run

    def _leave(self, _: object) -> None:
        self._progress.paused = True
        # The run refers to its audience, and the pair would keep all its events for a long time.
        del self._run
