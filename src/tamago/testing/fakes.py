"""A model, a shell and a clock that do as a test says."""

import asyncio
import inspect
import json
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import datetime, timedelta

from tamago.adapters.virtual_clock import VirtualClock
from tamago.application.context_variables import holding
from tamago.application.ports import Exited, OutputPage, ShellCommand
from tamago.domain.agent.model import ModelError
from tamago.domain.messages import Answer, AssistantMessage, Request, ToolCall
from tamago.world.world import START

Reply = str | Answer | ModelError
Responder = Callable[[Request], Reply | Awaitable[Reply]]

HELD = 0.1
"""The real seconds after which a fake that has not answered counts as held by the test."""

PATIENCE = 20
"""The real seconds that the clock waits for real work, such as a command in a real shell."""

_LOST = Exited("", None, interruption="lost")
_in_background = ContextVar("in_background", default=False)


def says(text: str) -> Answer:
    return Answer(message=AssistantMessage(text=text))


def calls(name: str, /, *more: Answer, **arguments: object) -> Answer:
    """Gives an answer that calls a tool, and then the tools that the answers in `more` call."""
    made = [ToolCall(id="", name=name, arguments=json.dumps(arguments))]
    made += [call for answer in more for call in answer.message.calls]
    numbered = tuple(call.but(id=f"call_{n}") for n, call in enumerate(made, 1))
    return Answer(message=AssistantMessage(calls=numbered))


class ScriptedModel:
    """Gives its replies in order, then `otherwise`. Any may be a function of the request."""

    def __init__(self, *replies: Reply | Responder, otherwise: Reply | Responder | None = None):
        self.replies = deque(replies)
        self.otherwise = otherwise
        self.requests: list[Request] = []

    def will(self, *replies: Reply | Responder) -> None:
        self.replies.extend(replies)

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Answer:
        self.requests.append(request)
        scripted = self.replies.popleft() if self.replies else self.otherwise
        if scripted is None:
            raise ModelError("denied", f"The script has no reply for request {len(self.requests)}.")
        given = scripted(request) if callable(scripted) else scripted
        reply = await given if inspect.isawaitable(given) else given
        if isinstance(reply, ModelError):
            raise reply
        answer = says(reply) if isinstance(reply, str) else reply
        on_text(answer.message.text)
        return answer


class FakeShell:
    """Runs nothing. A command gives its entry in `results`, or succeeds silently.

    A background command counts as running until the test calls `finish`.
    """

    def __init__(self, results: Mapping[str, str | Exited] | None = None) -> None:
        self.results = dict(results or {})
        self.commands: list[str] = []
        self.started: dict[str, ShellCommand] = {}
        """By id, with the folder and the timeout that each was given."""
        self.while_waiting: Callable[[], AbstractContextManager[None]] = nullcontext
        """Surrounds each wait for a command. A scenario lets time pass there."""
        self._endings: dict[str, Exited] = {}
        self._ended: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def run(self, command: str, *, cwd: str) -> Exited:
        """Answers a command that is waited for. A test may put its own function in its place."""
        self.commands.append(command)
        return self._result(command)

    def finish(self, command: str, result: str | Exited | None = None) -> None:
        """Ends the background jobs that run this command, with `result` or as `results` says."""
        jobs = [id_ for id_, each in self.started.items() if each.text == command]
        jobs = list(filter(self.running, jobs))
        assert jobs, f"no background job is running {command!r}"
        for job in jobs:
            self._end(job, self._result(command, result))

    def announce(self, command_id: str) -> None:
        pass

    async def reclaim(self, command_id: str) -> bool:
        return False

    async def start(self, command: ShellCommand) -> None:
        self.started[command.id] = command
        if command.background:
            self.commands.append(command.text)

    async def wait(self, command_id: str) -> Exited:
        command = self.started.get(command_id)
        with self.while_waiting():
            if command and not command.background and command_id not in self._endings:
                self._endings[command_id] = _LOST
                self._endings[command_id] = await self.run(command.text, cwd=command.cwd)
            if self.running(command_id):
                await self._ended[command_id].wait()
        return self._endings.get(command_id, _LOST)

    def running(self, command_id: str) -> bool:
        return command_id in self.started and command_id not in self._endings

    async def stop(self, command_id: str) -> Exited:
        return self._end(command_id, Exited("", None, interruption="stopped"))

    def read(self, command_id: str, offset: int | None) -> OutputPage | None:
        if command_id not in self.started:
            return None
        exited = self._endings.get(command_id) or self._result(self.started[command_id].text)
        return OutputPage(exited.output[offset:], len(exited.output), len(exited.output))

    def kept(self) -> list[str]:
        return list(self.started)

    def prune(self, command_ids: Collection[str]) -> None:
        pass

    def erase(self, command_id: str) -> None:
        self.started.pop(command_id, None)
        self._ended[command_id].set()

    def _end(self, command_id: str, exited: Exited) -> Exited:
        self._ended[command_id].set()
        return self._endings.setdefault(command_id, exited)

    def _result(self, command: str, given: str | Exited | None = None) -> Exited:
        result = self.results.get(command, "") if given is None else given
        return Exited(result) if isinstance(result, str) else result


class FakeClock(VirtualClock):
    """Stands still until it is moved. Sleeping moves it and takes no time.

    What works in the background would race through the hours that way, so its sleeps wait for
    `Scenario.wait` instead.
    """

    def __init__(self, now: datetime = START) -> None:
        super().__init__(now, PATIENCE)
        self.slept: list[float] = []
        """The length of each sleep that moved the clock."""

    def advance(self, **duration: float) -> None:
        """Jumps, as the clock of a host that was asleep does. Nothing fires."""
        self.time += timedelta(**duration)

    async def sleep(self, seconds: float) -> None:
        if _in_background.get():
            await super().sleep(seconds)
            return
        self.slept.append(seconds)
        self.advance(seconds=seconds)
        await asyncio.sleep(0)

    def background(self) -> AbstractContextManager[None]:
        """Has the code inside, and every task that it starts, sleep until the clock is moved."""
        return holding(_in_background, True)

    @contextmanager
    def maybe_held(self) -> Iterator[None]:
        """Surrounds a test's own code, which may be waiting for a later line of the test."""
        with ExitStack() as stack:
            timer = asyncio.get_running_loop().call_later(HELD, stack.enter_context, self.resting())
            stack.callback(timer.cancel)
            yield
