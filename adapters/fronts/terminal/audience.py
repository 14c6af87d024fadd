"""Shows a run in the terminal, puts its questions to the user, and follows it to its end."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tamago.adapters.fronts.terminal.keyboard import Keyboard
from tamago.adapters.fronts.terminal.screen import Screen, Tone
from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Running
from tamago.domain.agent.files import FileChanged
from tamago.domain.agent.model import AskModel, ModelAnswered, ModelFailed, Pause
from tamago.domain.agent.outages import OutageAnnounced
from tamago.domain.agent.questions import AskPerson, understood
from tamago.domain.agent.setup import SetupRead
from tamago.domain.agent.tool_use import describe
from tamago.domain.chat.commands import user_command
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.chat.silence import Repeats, same_words
from tamago.domain.engine.events import Entry, RunEnded, StepInterrupted
from tamago.domain.patterns.events import AgentStarted
from tamago.domain.text import brief, exact
from tamago.domain.tools import APPROVAL_CHOICES, CallTool, ToolReturned

_APPROVAL_HINT = "[y] yes, once   [c] all such in this conversation   [a] always this one   [n] no"
_DIFF_TONES: dict[str, Tone] = {"+": "added", "-": "error"}


class TerminalAudience(Audience):
    """Shows one run. Override `saw` and `text` to show its progress in another way."""

    def __init__(self, screen: Screen | None = None, keyboard: Keyboard | None = None) -> None:
        self.screen = screen or open_screen()
        self.keyboard = keyboard or Keyboard()
        self.named: set[str] = set()
        """The files that were reported as not loaded."""
        self.streams = True
        """It is switched off for a run that may end in silence, or whose words go to the outbox."""
        self._streamed, self._repeats = "", Repeats()
        self._calls: dict[str, str] = {}
        self._latest_call = ""
        self.turn_to_ask = asyncio.Lock()

    @property
    def waits_for_model(self) -> bool:
        return self.keyboard.interactive

    def saw(self, entry: Entry) -> None:
        # The user's own `,bash` needs no announcing: its output is the reply.
        own = entry.address == "command[1]/tool[1]"
        match entry.event:
            case SetupRead(setup=setup):
                for problem in (each for each in setup.problems if each not in self.named):
                    self.named.add(problem)
                    self.screen.note(f"Not loaded: {problem}", "error")
            case CallTool(name=name, arguments=arguments) if not own:
                self._calls[entry.address] = describe(name, arguments)
                self._latest_call = entry.address
                self.screen.note(f"● {self._calls[entry.address]}", "action")
            case ToolReturned(text=text, ok=ok) if not (own and ok):
                self.screen.note(
                    _gist(text, self._whose(entry.address)), "quiet" if ok else "error"
                )
            case FileChanged(diff=diff) if diff:
                self._show_diff(diff)
            case AskModel() if "/" not in entry.address:
                self._streamed = ""
                self._repeats.begin_reply()
            case ModelAnswered(answer=answer) if "/" not in entry.address:
                self.screen.end_stream()
                self._streamed = answer.message.text if self._streamed else ""
            case Remarked(text=remark):
                self._repeats.remarks.append(remark)
                if not same_words(remark, self._streamed):
                    self.screen.remark(remark)
            case LoopEnded(text=line) | OutageAnnounced(text=line):
                self.screen.note(line)
            case ModelFailed() | StepInterrupted() if "/" not in entry.address:
                self.screen.end_stream()
            case AgentStarted(name=name, pattern=pattern):
                self.screen.note(f"◆ {name} ({pattern})", "action")
            case Pause(seconds=seconds):
                self.screen.note(f"The model did not answer. Trying again in {seconds:g} s.")

    def _whose(self, address: str) -> str:
        """Names a result's call, unless that is the line above. Reads end in any order."""
        call, adjacent = self._calls.pop(address, ""), address == self._latest_call
        self._latest_call = ""
        return f"{call} → " if call and not adjacent else ""

    def _show_diff(self, diff: str) -> None:
        # The first two lines name the file, as the call above them has.
        for line in diff.split("\n")[2:]:
            self.screen.note(f"    {line}", _DIFF_TONES.get(line[:1], "quiet"))

    def text(self, address: str, piece: str) -> None:
        # Deeper steps belong to agents, whose text is not the reply and may interleave.
        if "/" not in address and self.streams and (news := self._repeats.news(piece)):
            self._streamed = self._streamed or (news if self.screen.streams else "")
            self.screen.stream(news)

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        """Puts a question. A pipe can answer one, but only a terminal can approve."""
        if question.choices and not self.keyboard.interactive:
            return None
        async with self.turn_to_ask:
            self.keyboard.discard_typed()
            self.pose(question)
            while (line := await self.keyboard.line()) is not None:
                if (answer := understood(question, line)) is not None:
                    return answer
                self.screen.note(hint(question))
        return await super().ask(run, address, question)

    def pose(self, question: AskPerson, how: str = "") -> None:
        text = exact(question.question) if question.choices else question.question
        self.screen.note(text, "question")
        self.screen.note(how or hint(question))

    def conclude(self, run: Run, ended: RunEnded) -> None:
        """Shows what has not been seen of the run's result."""
        self.screen.end_stream()
        command = user_command(run.started.input)
        if not ended.succeeded:
            self.screen.note(ended.output, "error" if ended.status == "failed" else "quiet")
        elif ended.said_already is not None and (self.screen.streams or not ended.said_already):
            # A pipe has had the remark only on standard error, and still gets the whole result.
            if ended.unsent:
                self.screen.markdown(ended.unsent)
        elif self._streamed and ended.output.startswith(self._streamed):
            self.screen.markdown(ended.output.removeprefix(self._streamed))
        elif command and command.name == "bash":
            self.screen.verbatim(ended.output)
        else:
            self.screen.markdown(run.redactor.revealed(run.id, ended.output))


async def follow(running: Running) -> int:
    """Waits for a run, shows its result, and gives the exit status. Ctrl-C stops the run."""
    run = running.run
    shown = run.audience if isinstance(run.audience, TerminalAudience) else TerminalAudience()
    shown.streams &= not run.started.unprompted
    with on_signal(signal.SIGINT, run.stop):
        ended = await running.ended
    shown.conclude(run, ended)
    return 0 if ended.succeeded else 1


@contextmanager
def on_signal(number: signal.Signals, handler: Callable[[], object]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(number, handler)
    try:
        yield
    finally:
        loop.remove_signal_handler(number)


def hint(question: AskPerson) -> str:
    if question.choices == APPROVAL_CHOICES:
        return _APPROVAL_HINT
    return f"Answer {' or '.join(question.choices)}." if question.choices else "Type your answer."


def _gist(output: str, whose: str) -> str:
    first, *more = output.strip().split("\n")
    return f"  └ {whose}{brief(first) or '(no output)'}" + (
        f" (+{len(more)} lines)" if more else ""
    )


def open_screen() -> Screen:
    """The best screen for wherever standard output leads."""
    if not sys.stdout.isatty():
        return Screen()
    from tamago.adapters.fronts.terminal.streaming import LiveScreen

    return LiveScreen()
