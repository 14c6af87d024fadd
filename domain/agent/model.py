"""Getting one usable answer from a model: retries, fallback, fitting and corrections."""

from typing import Literal

from tamago.domain.agent.outages import PATIENCE_HOURS, WaitOutOutage, next_wait
from tamago.domain.agent.setup import Setup
from tamago.domain.agent.shrinking import fit, fit_tokens, room, size, tokens, without_images
from tamago.domain.agent.toolless import refuses_tools, without_tools
from tamago.domain.agent.written_calls import ends_in_written_call, is_written_call
from tamago.domain.engine.events import Effect, Event
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed
from tamago.domain.messages import (
    Answer,
    AssistantMessage,
    Message,
    ModelChoice,
    Request,
    ToolMessage,
    UserMessage,
)

Fault = Literal["temporary", "unavailable", "overflow", "rejected", "denied", "budget"]
"""`unavailable` is a provider that retrying will not bring back, such as one out of credit.
`rejected` blames the request, and `denied` the key or the settings."""

LONGEST_WAIT = 120.0

MOST_CORRECTIONS = 2
"""How often a model is asked again after an empty reply, and after a call written as text."""

SHORTEST_ANSWER = 64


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
    reasoning: str = ""
    """What the model thought aloud in its text. It was taken out of the answer."""
    window: int | None = None
    """The tokens that the model's context holds, if its server said."""


class ModelFailed(Event):
    topic = "model.failed/1"
    model: str
    fault: Fault
    message: str
    retry_after: float | None = None
    window: int | None = None


class ReplyCutShort(Event):
    """A stop has ended a model call, which had shown this much. No later request holds it."""

    topic = "model.cut-short/1"
    text: str


class AskModel(Effect[ModelAnswered | ModelFailed]):
    """Asks a model. `window` is the one that the request was fitted to, if any was known."""

    topic = "model.asked/1"
    step = "model"
    mode = "call"
    request: Request
    window: int | None = None


class PauseEnded(Event):
    topic = "pause.ended/1"


class Pause(Effect[PauseEnded]):
    topic = "pause.began/1"
    step = "pause"
    mode = "call"
    seconds: float


class Asker:
    """Asks for one conversation, and keeps what failures taught it for the next call.

    It adds to `notices` what the user must hear: that a request was cut, or tools were off.
    A `patient` one waits when every model is down, and then begins again with the first.
    """

    def __init__(
        self, setup: Setup, notices: list[str] | None = None, *, patient: bool = False
    ) -> None:
        self.spent = 0.0
        """The US dollars that its answers have cost, as far as that is known."""
        self.caveats: set[str] = set()
        """The notices that it has added, which mean nothing without a reply."""
        self._setup, self._patient = setup, patient
        self._notices = [] if notices is None else notices
        self._models = [setup.model, *setup.fallbacks]
        self._given_up: list[ModelFailed] = []
        measured = setup.window and setup.window.model == setup.model.name
        self.window = setup.window.tokens if setup.window and measured else None
        """The tokens that the model's context holds. Of a fallback, the first result tells."""
        self._limit: int | None = None
        """What an overflow has left of the room: tokens, or characters in a run of version 1."""
        self._blind = self._toolless = False

    async def ask(self, flow: Flow, request: Request, *, may_be_empty: bool = False) -> Answer:
        """Returns an answer or raises ModelError. Corrections stay out of the conversation."""
        correction: tuple[Message, ...] = ()
        empties = written = 0
        while True:
            asked = request.but(messages=request.messages + correction) if correction else request
            result = await self._answered(flow, asked)
            answer, text = result.answer, result.answer.message.text
            if not flow.since(2) or answer.message.calls or answer.truncated:
                return answer
            if not text.strip():
                owed = result.reasoning or correction or _follows_tool(request)
                if may_be_empty or not owed or empties == MOST_CORRECTIONS:
                    return answer
                empties += 1
                correction = (UserMessage(text=self._setup.say("empty-reply")),)
            elif is_written_call(text, request.tools):
                written += 1
                correction = self._correct_call(text, give_up=written > MOST_CORRECTIONS)
            elif not self._toolless and not written and ends_in_written_call(text, request.tools):
                written += 1
                correction = self._correct_call(text, give_up=False)
            else:
                return answer

    def _correct_call(self, text: str, *, give_up: bool) -> tuple[Message, ...]:
        if give_up and self._toolless:
            message = self._setup.say("written-call-failure", model=self._models[0].name)
            raise ModelError("unavailable", message)
        self._toolless |= give_up
        if self._toolless:
            return (UserMessage(text=self._setup.say("no-tools")),)
        return AssistantMessage(text=text), UserMessage(text=self._setup.say("written-call"))

    async def _answered(self, flow: Flow, request: Request) -> ModelAnswered:
        retries, waited = 0, 0.0
        while True:
            whole = self._reworded(request)
            sent = self._fitted(flow, whole)
            result = await flow.perform(AskModel(request=sent, window=self.window))
            new_window = result.window not in (None, self.window)
            self.window = result.window or self.window
            if isinstance(result, ModelAnswered):
                self.spent += result.cost or 0
                self._report(flow, cut=sent != whole, toolless=sent.tools != request.tools)
                self._add_notices(*result.answer.notices)
                return result
            wait = result.retry_after or min(0.5 * 2**retries, 8.0)
            retry = retries < self._setup.max_retries and wait <= LONGEST_WAIT and not waited
            if flow.since(2) and sent.tools and refuses_tools(result.message):
                self._toolless = True
            elif result.fault == "overflow" and new_window:
                continue
            elif result.fault == "temporary" and retry:
                retries += 1
                await flow.perform(Pause(seconds=wait))
            elif result.fault in ("temporary", "unavailable") and len(self._models) > 1:
                retries = 0
                self._given_up.append(result)
                self._turn_to(flow, self._models[1:])
            elif result.fault in ("temporary", "unavailable") and self._patient:
                waited += await self._wait_out(flow, result, waited)
            else:
                if result.fault == "overflow":
                    self._limit = _halved(sent) if flow.since(2) else size(sent) // 2
                self._blind |= result.fault == "rejected"
                if self._fitted(flow, self._reworded(request)) == sent:
                    raise self._error(result.fault, result.message)

    async def _wait_out(self, flow: Flow, failure: ModelFailed, waited: float) -> float:
        """Waits for the next try of all models, and gives the seconds. Raises to give up."""
        error, say = self._error(failure.fault, failure.message), self._setup.say
        down = [each for each in (*self._given_up, failure) if each.fault == "temporary"]
        if not down:
            raise error
        if not (seconds := next_wait(waited, min(each.retry_after or 0 for each in down))):
            raise ModelError("temporary", say("outage-failure", cause=error, hours=PATIENCE_HOURS))
        notice = say("outage-notice", cause=down[0].message, hours=PATIENCE_HOURS)
        try:
            await flow.perform(WaitOutOutage(seconds=seconds, notice=notice))
        except Failed:
            raise error from None
        if self._given_up:
            self._given_up = []
            self._turn_to(flow, [self._setup.model, *self._setup.fallbacks])
        return seconds

    def _error(self, fault: Fault, message: str) -> ModelError:
        return ModelError(fault, "\n".join([*(each.message for each in self._given_up), message]))

    def _turn_to(self, flow: Flow, models: list[ModelChoice]) -> None:
        self._models = models
        if flow.since(2):
            self.window = self._limit = None
            self._blind = self._toolless = False

    def _reworded(self, request: Request) -> Request:
        """Gives the request for the model whose turn it is, less what that model has refused."""
        if request.model != self._models[0]:
            request = request.but(model=self._models[0])
        if self._blind:
            note = self._setup.say("images-dropped")
            request = request.but(
                history=without_images(request.history, note),
                messages=without_images(request.messages, note),
            )
        return without_tools(request, self._setup.say("no-tools")) if self._toolless else request

    def _fitted(self, flow: Flow, request: Request) -> Request:
        if not flow.since(2):
            return request if self._limit is None else fit(request, self._limit)
        limits = [self._limit, self.window and room(self.window, request.model)]
        if limits == [None, None]:
            return request
        fitted = fit_tokens(
            request,
            min(limit for limit in limits if limit is not None),
            image_note=self._setup.say("image-cut"),
            history_note=self._setup.say("history-cut"),
        )
        # Some servers would cut such a request themselves, and not say so.
        if self.window and (needed := tokens(fitted) + SHORTEST_ANSWER) > self.window:
            numbers = {"needed": f"{needed:,}", "window": f"{self.window:,}"}
            message = self._setup.say("window-failure", model=request.model.name, **numbers)
            raise self._error("overflow", message)
        return fitted

    def _report(self, flow: Flow, *, cut: bool, toolless: bool) -> None:
        for prompt, applies in (("cut-notice", cut), ("no-tools-notice", toolless)):
            if applies and flow.since(2):
                self._add_notices(self._setup.say(prompt, model=self._models[0].name))

    def _add_notices(self, *notices: str) -> None:
        self.caveats.update(notices)
        self._notices += [notice for notice in notices if notice not in self._notices]


def _follows_tool(request: Request) -> bool:
    return any(isinstance(message, ToolMessage) for message in request.messages)


def _halved(request: Request) -> int:
    """Gives the tokens of the request with half of its conversation."""
    return tokens(request) - sum(map(tokens, request.conversation)) // 2
