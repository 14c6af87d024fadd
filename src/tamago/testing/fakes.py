"""A model, a shell and a clock that do as a test says."""

import asyncio
import inspect
import json
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta

from tamago.adapters.clock import SystemClock
from tamago.application.ports import Exited
from tamago.domain.agent.messages import Answer, AssistantMessage, Request, ToolCall
from tamago.domain.agent.model import ModelError

Reply = str | Answer | ModelError
Responder = Callable[[Request], Reply | Awaitable[Reply]]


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
    """Runs nothing. A command gives its entry in `results`, or succeeds silently."""

    def __init__(self, results: Mapping[str, str | Exited] | None = None) -> None:
        self.results = dict(results or {})
        self.commands: list[str] = []

    async def run(self, command: str, *, cwd: str) -> Exited:
        self.commands.append(command)
        result = self.results.get(command, "")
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
