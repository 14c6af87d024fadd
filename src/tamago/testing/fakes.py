"""A model, a shell and a clock that do as a test says."""

import asyncio
import inspect
import json
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping
from datetime import UTC, datetime, timedelta

from tamago.adapters.clock import SystemClock
from tamago.application.ports import Exited, OutputPage, ShellCommand
from tamago.domain.agent.messages import Answer, AssistantMessage, Request, ToolCall
from tamago.domain.agent.model import ModelError

Reply = str | Answer | ModelError
Responder = Callable[[Request], Reply | Awaitable[Reply]]

_LOST = Exited("", None, interruption="lost")


def says(text: str) -> Answer:
    return Answer(message=AssistantMessage(text=text))


def calls(name: str, /, *more: Answer, **arguments: object) -> Answer:
    """An answer that calls a tool, and then the tools that the answers in `more` call."""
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
        self._endings: dict[str, Exited] = {}

    async def run(self, command: str, *, cwd: str) -> Exited:
        """Answers a command that is waited for. A test may put its own function in its place."""
        self.commands.append(command)
        return self._result(command)

    def finish(self, command: str, result: str | Exited | None = None) -> None:
        """Ends the background jobs that run this command, with `result` or as `results` says."""
        jobs = [id_ for id_, each in self.started.items() if each.text == command]
        jobs = list(filter(self.running, jobs))
        assert jobs, f"no background job is running {command!r}"
        self._endings |= dict.fromkeys(jobs, self._result(command, result))

    async def start(self, command: ShellCommand) -> None:
        self.started[command.id] = command
        if command.background:
            self.commands.append(command.text)

    async def wait(self, command_id: str) -> Exited:
        command = self.started.get(command_id)
        if command and not command.background and command_id not in self._endings:
            self._endings[command_id] = _LOST
            self._endings[command_id] = await self.run(command.text, cwd=command.cwd)
        while self.running(command_id):
            await asyncio.sleep(0.001)
        return self._endings.get(command_id, _LOST)

    def running(self, command_id: str) -> bool:
        return command_id in self.started and command_id not in self._endings

    async def stop(self, command_id: str) -> Exited:
        return self._endings.setdefault(command_id, Exited("", None, interruption="stopped"))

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

    def _result(self, command: str, given: str | Exited | None = None) -> Exited:
        result = self.results.get(command, "") if given is None else given
        return Exited(result) if isinstance(result, str) else result


class FakeClock(SystemClock):
    """Stands still until it is moved. Sleeping moves it and takes no time."""

    def __init__(self, now: datetime = datetime(2030, 1, 7, 9, tzinfo=UTC)) -> None:
        super().__init__()
        self.time = now
        self.slept: list[float] = []

    def now(self) -> datetime:
        return self.time

    def advance(self, **duration: float) -> None:
        self.time += timedelta(**duration)

    async def sleep(self, seconds: float) -> None:
        self.slept.append(seconds)
        self.advance(seconds=seconds)
        await asyncio.sleep(0)
