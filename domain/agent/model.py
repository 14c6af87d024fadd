"""Getting one answer from a model: retries, fallback, and shrinking what does not fit."""

from typing import Literal

from tamago.domain.agent.messages import Answer, Request, UserMessage
from tamago.domain.agent.setup import Setup
from tamago.domain.agent.shrinking import fit, size
from tamago.domain.engine.events import Effect, Event
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed

Fault = Literal["temporary", "unavailable", "overflow", "rejected", "denied", "budget"]
"""`unavailable` is a provider that retrying will not bring back, such as one out of credit.
`rejected` blames the request, and `denied` the key or the settings."""

LONGEST_WAIT = 120.0


class ModelError(Failed):
    """What a provider raises. The message names the cause and the setting to change."""

    def __init__(self, fault: Fault, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after


class ModelAnswered(Event):
    topic = "model.answered/1"
    model: str
    answer: Answer
    cost: float | None = None
    """US dollars at the prices of the day, where those were known."""
    local: bool = False
    """Whether a model of unknown price ran on a local server, so that no budget caps it."""


class ModelFailed(Event):
    topic = "model.failed/1"
    model: str
    fault: Fault
    message: str
    retry_after: float | None = None


class AskModel(Effect[ModelAnswered | ModelFailed]):
    topic = "model.asked/1"
    step = "model"
    mode = "call"
    request: Request


class PauseEnded(Event):
    topic = "pause.ended/1"


class Pause(Effect[PauseEnded]):
    topic = "pause.began/1"
    step = "pause"
    mode = "call"
    seconds: float


class Asker:
    """Asks for one conversation, and keeps what failures taught it for the next call."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._models = [setup.model, *setup.fallbacks]
        self._given_up: list[str] = []
        self._room: int | None = None
        self._blind = False

    async def ask(self, flow: Flow, request: Request) -> Answer:
        retries = 0
        while True:
            sent = self._adapted(request)
            result = await flow.perform(AskModel(request=sent))
            if isinstance(result, ModelAnswered):
                return result.answer
            wait = result.retry_after or min(0.5 * 2**retries, 8.0)
            patient = retries < self._setup.max_retries and wait <= LONGEST_WAIT
            if result.fault == "temporary" and patient:
                retries += 1
                await flow.perform(Pause(seconds=wait))
            elif result.fault in ("temporary", "unavailable") and len(self._models) > 1:
                retries = 0
                self._given_up.append(result.message)
                del self._models[0]
            else:
                if result.fault == "overflow":
                    self._room = size(sent) // 2
                self._blind |= result.fault == "rejected"
                if self._adapted(request) == sent:
                    raise ModelError(result.fault, "\n".join([*self._given_up, result.message]))

    def _adapted(self, request: Request) -> Request:
        if request.model != self._models[0]:
            request = request.but(model=self._models[0])
        if self._blind:
            note = self._setup.say("images-dropped")
            messages = tuple(
                m.but(images=(), note=f"{m.note}\n{note}".strip())
                if isinstance(m, UserMessage) and m.images
                else m
                for m in request.messages
            )
            request = request.but(messages=messages)
        return request if self._room is None else fit(request, self._room)
