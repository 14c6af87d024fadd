"""The terminal as a front: what becomes of each typed line, and of each run's result."""

import asyncio
from collections.abc import Callable
from functools import partial

from tamago.adapters.fronts.terminal.attaching import attached_in
from tamago.adapters.fronts.terminal.audience import hint
from tamago.adapters.fronts.terminal.listeners import ASIDE, Listener, Question
from tamago.adapters.fronts.terminal.screen import Screen
from tamago.application.chat.front import Front, Limits, Outgoing, Receiver, Said, Update
from tamago.application.chat.gateway import Gateways
from tamago.application.chat.views import Waiting
from tamago.application.engine.runner import Running
from tamago.domain.agent.questions import understood
from tamago.domain.chat.commands import Command, user_command
from tamago.domain.chat.incoming import Attachment, Incoming
from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.errors import TamagoError

OWN_COMMANDS = {
    "attach": "Send files or images with the next message",
    "later": "Set an agent's question aside",
    "answer": "Answer the latest question that was set aside",
}


class TerminalChat(Front):
    """One channel's chat. `here` has its workspace and approval mode. A pipe cannot approve."""

    name = "terminal"
    limits = Limits(attended=True)

    def __init__(
        self,
        gateways: Gateways,
        channel: str,
        here: Callable[[], RunStarted],
        screen: Screen,
        piped: bool,
    ) -> None:
        self.chats, self.channel, self.screen, self.piped = gateways.chats, channel, screen, piped
        self.gateway = gateways.of(self)
        self.questions: list[Question] = []
        """Newest first."""
        self.named: set[str] = set()
        self.changed = asyncio.Event()
        self.failed = self.over = False
        self._here = here
        self._turn_to_approve = asyncio.Lock()
        self._turns: set[str] = set()
        self._attached: tuple[Attachment, ...] = ()

    @property
    def scope(self) -> str:
        return f"{self.name} {self.channel}"

    @property
    def waits_out_outages(self) -> bool:
        return not self.piped

    @property
    def waiting(self) -> list[Incoming]:
        return self.gateway.inbox.waiting(self.channel)

    @property
    def busy(self) -> bool:
        """Whether a turn is due, at work or awaits an approval. An agent's question is no bar."""
        asking = {each.run for each in self.questions if not each.asked.choices}
        return bool(self._turns - asking or (self.waiting and not self.over))

    @property
    def question(self) -> Question | None:
        """The one that the next line answers. An approval goes first, since it holds up a run."""
        front = [each for each in self.questions if not each.aside]
        return min(front, key=lambda each: not each.asked.choices, default=None)

    def serves(self, channel: str) -> bool:
        return channel == self.channel

    async def listen(self, reception: Receiver) -> None:
        """Lines come through `typed`, from whatever reads the prompt or the pipe."""

    async def send(self, address: str, message: Outgoing) -> str:
        self.screen.markdown(message.text.text)
        return ""

    def view(self, running: Running) -> Listener:
        turn = None if self.piped else self._turn_to_approve
        listener = Listener(self.screen, running.run, turn, self._answer_to)
        listener.named = self.named
        if not running.run.started.deliver:
            self._turns.add(running.run.id)
            running.ended.add_done_callback(partial(self._ended, running, listener))
        return listener

    def inbox_changed(self) -> None:
        self.changed.set()

    def report(self, error: BaseException) -> None:
        self.failed = True
        self.screen.end_stream()
        self.screen.note(f"Error: {error}", "error")

    async def typed(self, line: str) -> None:
        question, line = self.question, self._with_comma(line)
        try:
            match user_command(line):
                case None if not line.strip():
                    pass
                case Command(name="quit" | "exit"):
                    self._end()
                case Command(name="stop") if self.stop() or self.chats.stop(self.channel):
                    pass
                case Command(name="attach", argument=argument):
                    self._attach(argument)
                case Command(name="later" | "answer") as command:
                    await self._steer(command)
                case None if question and (answer := understood(question.asked, line)):
                    await self._answer(question, answer)
                case _:
                    await self._submit(line)
                    at_once = self.chats.commands.at_once(user_command(line))
                    if (
                        question
                        and question.asked.choices
                        and not (at_once or question.in_background)
                    ):
                        self.screen.note(f"That line will wait. First: {hint(question.asked)}")
        except TamagoError as error:
            self.report(error)
        self.changed.set()

    def stop(self) -> bool:
        """Stops this channel's runs, but for those whose question is aside. False if none."""
        return self.chats.stop(self.channel, spare={q.run for q in self.questions if q.aside})

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.changed.clear()
            await self.changed.wait()

    async def leave(self, *, stop: bool) -> None:
        """Leaves what waits to the next chat. To `stop` ends the run and drops the commands."""
        self._end()
        if stop and self.busy:
            self.stop()
            await self.until(lambda: not self.busy)
        for message in self.waiting:
            if stop and message.command:
                await self.chats.recovery.drop(Waiting(self.channel, message))
                self.screen.note(f"Not run: {message.title}")
            else:
                self.screen.note(f"Kept for the next chat: {message.title}")
        if self.questions:
            self.screen.note("A question is still open. `tamago resume` asks it again.")

    def _with_comma(self, line: str) -> str:
        """Makes `/new` the command `,new`. A piped line stays as it is, since it may be data."""
        command = user_command(f",{line[1:]}") if line.startswith("/") and not self.piped else None
        known = command and command.name in self.chats.commands.table.keys() | OWN_COMMANDS
        return f",{line[1:]}" if known else line

    async def _submit(self, text: str) -> None:
        here = self._here()
        message = Incoming(
            key="", role="owner", text=text, workspace=here.workspace, approval=here.approval
        )
        if not message.command:
            message, self._attached = message.but(attachments=self._attached), ()
        if self.piped and not (self.busy or self.chats.runs_in(self.channel)):
            # Its run starts at once and no line is read meanwhile, so it needs no commit.
            self.gateway.start(self.channel, [message])
        else:
            said = Said(self.channel, message.but(holder=self.gateway.holder.name()))
            await self.gateway.reception.receive([Update(self.chats.store.clock.new_id(), said)])

    def _attach(self, argument: str) -> None:
        self._attached = (*self._attached, *attached_in(argument)) if argument else ()
        if names := ", ".join(each.name for each in self._attached):
            self.screen.note(f"Attached to your next message: {names}")
        else:
            self.screen.note(
                "Nothing is attached. `,attach PATH` adds a file to your next message."
            )

    async def _steer(self, command: Command) -> None:
        question = next((q for q in self.questions if not q.asked.choices), None)
        if question is None:
            self.screen.note("No agent is waiting for an answer.")
        elif command.name == "later":
            for each in self.questions:
                each.aside = not each.asked.choices
            self.screen.note(ASIDE)
        elif command.argument:
            await self._answer(question, command.argument)
        else:
            question.aside = False
            self.screen.note(question.asked.question, "question")

    async def _answer_to(self, question: Question) -> str | None:
        """Keeps a question open to the typed lines until its answer is stored."""
        self.questions.insert(0, question)
        self.changed.set()
        try:
            return await self.chats.questions.wait(question.run, question.address)
        finally:
            self.questions[:] = [each for each in self.questions if each is not question]
            self.changed.set()

    async def _answer(self, question: Question, answer: str) -> None:
        if item := await self.chats.questions.find(question.run, question.address):
            await self.chats.questions.answer(item, answer)
        self.questions[:] = [each for each in self.questions if each is not question]

    def _end(self) -> None:
        self.over = self.gateway.inbox.paused = True

    def _ended(self, running: Running, listener: Listener, task: asyncio.Task[RunEnded]) -> None:
        self._turns.remove(running.run.id)
        self.changed.set()
        try:
            if not task.cancelled():
                listener.conclude(running.run, task.result())
                self.failed |= not task.result().succeeded
        except TamagoError as error:
            self.report(error)
        except OSError as error:
            self._end()
            if not isinstance(error, BrokenPipeError):
                self.report(error)
