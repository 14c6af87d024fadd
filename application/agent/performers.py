"""The effects that go straight to a port: the model, the clock and the audience."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from tamago.application.engine.run import Performer, Run
from tamago.application.ports import Clock, Provider
from tamago.domain.agent.model import (
    AskModel,
    ModelAnswered,
    ModelError,
    ModelFailed,
    Pause,
    PauseEnded,
    ReplyCutShort,
)
from tamago.domain.agent.preview import Preview
from tamago.domain.agent.questions import CheckInbox, InboxChecked
from tamago.domain.agent.reasoning import split_reasoning
from tamago.domain.agent.setup import ReadSetup, SetupRead, Window, for_window
from tamago.domain.agent.shrinking import room, tokens
from tamago.domain.engine.events import Event
from tamago.domain.messages import ModelChoice

Measure = Callable[[ModelChoice], Awaitable[int | None]]
"""Gives the tokens that a model's context holds, if its server says."""

_OFTEN_UNOPENED = re.compile(
    r"\br1|qwq|think|reason|qwen3\.\d|glm-?[4-9]|minimax|nemotron|deepseek-v3\.\d", re.IGNORECASE
)
"""Models whose chat templates tend to write the opening tag of their reasoning for them."""


class ModelCalls:
    """Performs model calls, and takes out the reasoning that a model writes into its text."""

    def __init__(self, provider: Provider, measure: Measure | None = None) -> None:
        self._provider, self._measure = provider, measure
        self._unopened: dict[str, bool] = {}
        """By model: whether it has been seen to reason without an opening tag."""

    async def perform(
        self, effect: AskModel, run: Run, address: str
    ) -> ModelAnswered | ModelFailed:
        request, name = effect.request, effect.request.model.name
        window = None
        if self._measure and run.started.version >= 2:
            window = await self._measure(request.model)
        if window and window != effect.window and tokens(request) > room(window, request.model):
            message = f"The request is too large for {name}, whose context holds {window:,} tokens."
            return ModelFailed(model=name, fault="overflow", message=message, window=window)
        # Such reasoning looks like a reply until it ends, so none of it can be shown meanwhile.
        waits = self._unopened.get(name, bool(_OFTEN_UNOPENED.search(name)))
        stream = _Stream(run, address, Preview(request.tools), waits=waits)
        try:
            answer = await self._provider.complete(request, stream.add)
        except asyncio.CancelledError:
            stream.keep_if_stopped()
            raise
        except ModelError as error:
            return ModelFailed(
                model=name,
                fault=error.fault,
                message=str(error),
                retry_after=error.retry_after,
                window=window,
            )
        reply, reasoning, unopened = split_reasoning(answer.message.text)
        if answer.truncated and self._unopened.get(name) and not reasoning:
            reply, reasoning = "", reply  # It was cut off before its closing tag.
        if reply.strip() and not answer.truncated and not self._unopened.get(name):
            self._unopened[name] = unopened
        stream.finish(reply)
        if reply != answer.message.text:
            answer = answer.but(message=answer.message.but(text=reply))
        return ModelAnswered(model=name, answer=answer, reasoning=reasoning, window=window)


class _Stream:
    """Shows a reply to a run's audience as it is written, with secrets redacted."""

    def __init__(self, run: Run, address: str, preview: Preview, *, waits: bool) -> None:
        self._run, self._address, self._preview, self._waits = run, address, preview, waits
        self._held = ""
        self._shown: list[str] = []

    def add(self, piece: str) -> None:
        self._show(self._preview.add("" if self._waits else piece))

    def finish(self, reply: str) -> None:
        self._show(self._preview.finish(reply))
        if self._held:
            self._run.audience.text(self._address, self._held)

    def keep_if_stopped(self) -> None:
        """Records the reply so far, which someone may have stopped in order to read it."""
        text = "".join(self._shown).strip()
        # Steps below the top belong to agents, whose text is not the reply.
        if text and self._run.stopped and "/" not in self._address:
            self._run.record(ReplyCutShort(text=text))

    def _show(self, piece: str) -> None:
        safe, self._held = self._run.redactor.split(self._held + piece)
        if safe:
            self._shown.append(safe)
            self._run.audience.text(self._address, safe)


async def read_setup_with_window(
    read: Performer[ReadSetup],
    measure: Measure,
    effect: ReadSetup,
    run: Run,
    address: str,
) -> Event:
    """Adds the model's window to a setup, so that the run's first request is fitted already."""
    result = await read(effect, run, address)
    # A comma command seldom asks the model, and must not wait for its server.
    if not isinstance(result, SetupRead) or run.started.input.startswith(","):
        return result
    model = result.setup.model
    if not (window := await measure(model)):
        return result
    return SetupRead(setup=for_window(result.setup, Window(model=model.name, tokens=window)))


async def pause(clock: Clock, effect: Pause, run: Run, address: str) -> PauseEnded:
    await clock.sleep(effect.seconds)
    return PauseEnded()


async def check_inbox(effect: CheckInbox, run: Run, address: str) -> InboxChecked:
    return await run.audience.inbox()
