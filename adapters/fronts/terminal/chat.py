"""A conversation in the terminal: what becomes of each typed line."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

from tamago.adapters.fronts.terminal.audience import hint, report, understood
from tamago.adapters.fronts.terminal.listeners import ASIDE, Listener, Question
from tamago.adapters.fronts.terminal.screen import Screen
from tamago.application.chat.typed_lines import Line, TypedLines
from tamago.application.engine.runner import Runner, Running
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.chat.commands import Command, user_command
from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.errors import TamagoError
from tamago.domain.text import brief

OWN_COMMANDS = {
    "later": "Set an agent's question aside",
    "answer": "Answer the latest question that was set aside",
}


class Chat:
    """`turn` makes the start of a run from a line. With `piped` input nobody can approve."""

    def __init__(
        self,
        runner: Runner,
        lines: TypedLines,
        channel: str,
        turn: Callable[[str], RunStarted],
        screen: Screen,
        *,
        piped: bool,
    ) -> None:
        self.screen, self.piped = screen, piped
        self.waiting: deque[Line] = deque()
        self.questions: list[Question] = []
        """Newest first."""
        self.named: set[str] = set()
        self.changed = asyncio.Event()
        self.turn_to_approve = asyncio.Lock()
        self.failed = self.over = False
        self._runner, self._lines, self._channel, self._turn = runner, lines, channel, turn
        self._runs: dict[str, Running] = {}

    @property
    def busy(self) -> bool:
        """Whether a run is at work or awaits an approval. An agent's question blocks nothing."""
        return bool(self._runs.keys() - {q.run for q in self.questions if not q.asked.choices})

    @property
    def question(self) -> Question | None:
        """The one that the next line answers. An approval goes first, since it holds up a run."""
        front = [q for q in self.questions if not q.aside]
        return min(front, key=lambda q: not q.asked.choices, default=None)

    async def resume(self, run: str, title: str, *, parked: bool) -> None:
        if running := await self._runner.resume(run, Listener(self, aside=parked)):
            self.screen.note(f"Resuming: {title}")
            self._watch(running)

    def take_up(self, lines: Iterable[Line]) -> None:
        """Lines that an earlier chat left waiting."""
        for line in lines:
            self.screen.note(f"Typed earlier: {brief(line.text)}")
            self.waiting.append(line)
        self.advance()

    async def typed(self, line: str) -> None:
        question = self.question
        match user_command(line):
            case None if not line.strip():
                pass
            case Command(name="quit" | "exit"):
                self.over = True
            case Command(name="stop") if self.stop() or self._runner.stop(self._channel):
                pass
            case Command(name="later" | "answer") as command:
                self._steer(command)
            case None if question and (answer := understood(question.asked, line)) is not None:
                self._answer(question, answer)
            case _:
                await self._queue(line)
                if question and question.asked.choices:
                    self.screen.note(f"That line will wait. First: {hint(question.asked)}")
        self.advance()

    def stop(self) -> bool:
        """Stops this channel's runs, but for those whose question is aside. False if none."""
        aside = {q.run for q in self.questions if q.aside}
        runs = [each.run for each in self._runner.running.values() if each.run.id not in aside]
        ours = [run for run in runs if run.channel == self._channel]
        for run in ours:
            run.stop()
        return bool(ours)

    def advance(self) -> None:
        while self.waiting and not self.busy and not self.over:
            try:
                self._watch(self._lines.start(self.waiting.popleft(), Listener(self, aside=False)))
            except TamagoError as error:
                self._fail(error)
        self.changed.set()

    def hand_over(self, listener: Listener) -> InboxChecked:
        """Gives the listener's run the waiting messages, up to the first that cannot join it."""
        run = next(each.run for each in self._runs.values() if each.run.audience is listener)
        heard = []
        while self.waiting and self.waiting[0].may_join(run):
            heard.append(self.waiting.popleft())
        self.changed.set()
        return self._lines.hand_over(heard, run)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.changed.clear()
            await self.changed.wait()

    async def leave(self, *, stop: bool) -> None:
        """What waits is left for the next chat. To `stop` ends the run and drops the commands."""
        self.over = True
        if stop and self.busy:
            self.stop()
            await self.until(lambda: not self.busy)
        for line in self.waiting:
            if stop and user_command(line.text):
                await self._lines.drop(line)
                self.screen.note(f"Not run: {brief(line.text)}")
            else:
                self.screen.note(f"Kept for the next chat: {brief(line.text)}")
        if self.questions:
            self.screen.note("A question is still open. `tamago resume` asks it again.")

    async def _queue(self, text: str) -> None:
        try:
            started = self._turn(text)
            if self.piped and not self.busy:
                # Its run starts at once and no line is read meanwhile, so it needs no commit.
                self.waiting.append(Line(self._channel, started))
            else:
                self.waiting.append(await self._lines.keep(started, self._channel))
        except TamagoError as error:
            self._fail(error)

    def _steer(self, command: Command) -> None:
        question = next((q for q in self.questions if not q.asked.choices), None)
        if question is None:
            self.screen.note("No agent is waiting for an answer.")
        elif command.name == "later":
            for each in self.questions:
                each.aside = not each.asked.choices
            self.screen.note(ASIDE)
        elif command.argument:
            self._answer(question, command.argument)
        else:
            question.aside = False
            self.screen.note(question.asked.question, "question")

    def _answer(self, question: Question, answer: str) -> None:
        self.questions.remove(question)
        question.answer.set_result(answer)

    def _watch(self, running: Running) -> None:
        self._runs[running.run.id] = running
        running.ended.add_done_callback(partial(self._ended, running))

    def _ended(self, running: Running, task: asyncio.Task[RunEnded]) -> None:
        del self._runs[running.run.id]
        if task.cancelled():
            return
        try:
            self.failed |= bool(report(running.run, task.result()))
        except TamagoError as error:
            self._fail(error)
        except BrokenPipeError:
            self.over = True
        except OSError as error:
            self.over = True
            self._fail(error)
        finally:
            self.advance()

    def _fail(self, error: Exception) -> None:
        self.failed = True
        self.screen.end_stream()
        self.screen.note(f"Error: {error}", "error")
