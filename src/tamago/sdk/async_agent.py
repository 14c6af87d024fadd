"""The SDK for asyncio programs. Every call is a run, which is recorded and can be replayed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Literal, Self, TypeVar, Unpack

from tamago.application.ports import Provider
from tamago.application.tools.tool import Tool
from tamago.bootstrap import open_app
from tamago.domain.agent.options import StartedWithOptions
from tamago.domain.agent.questions import understood
from tamago.domain.agent.sdk_calls import CallStarted, ChoiceStarted, TapeCallStarted
from tamago.domain.channels import checked_channel
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import Entry
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.memory.records import FoundRecord
from tamago.sdk.approver import Approve, Approver
from tamago.sdk.arguments import (
    ModelSettings,
    Options,
    Tools,
    checked_text,
    model_options,
    output_type,
)
from tamago.sdk.caller import Caller
from tamago.sdk.calling import Calls, RunStarter
from tamago.sdk.results import Result, open_question, result_of
from tamago.settings import Settings
from tamago.wiring.agents import task_for
from tamago.wiring.history import forks
from tamago.wiring.memory import search_memory

CHANNEL = "sdk"

Label = TypeVar("Label", bound=str)


class AsyncTape(Calls):
    """A conversation, whose calls see the earlier ones."""


class AsyncAgent(Calls):
    """An agent for asyncio programs. Arguments left out come from the settings."""

    def __init__(
        self,
        model: str | None = None,
        *,
        api_key: str | None = None,
        api_base: str | None = None,
        max_retries: int | None = None,
        max_iterations: int | None = None,
        config_base: str | PathLike[str] | None = None,
        workspace: str | PathLike[str] | None = None,
        approval: Literal["auto", "ask", "off"] | None = None,
        approve: Approve | None = None,
        provider: Provider | None = None,
    ) -> None:
        settings = Settings.load(
            llm_model=model,
            llm_api_key=api_key,
            llm_api_base=api_base,
            max_retries=max_retries,
            max_loop_iterations=max_iterations,
            max_loops=None if max_iterations is None else 1,
            config_base=config_base,
            workspace=workspace,
            approval=approval,
        )
        if approve is not None and not callable(approve):
            raise UsageError("approve must be a function, such as `lambda question: True`.")
        app = open_app(settings, provider=provider)
        approver = Approver(approve, app.runner) if approve else None
        super().__init__(RunStarter(app, approver), CHANNEL, CallStarted)
        self.memory = AsyncMemory(self._starter)

    def tape(self, name: str) -> AsyncTape:
        """A conversation that outlives the process, on the channel `sdk/NAME`."""
        return AsyncTape(self._starter, checked_channel(f"{CHANNEL}/{name}"), TapeCallStarted)

    async def if_(self, text: str, question: str, **options: Unpack[Options]) -> bool:
        text, question = checked_text(text), checked_text(question, "The question")
        started = ChoiceStarted(input=text, question=question, labels=("yes", "no"))
        return (await self._run(started, CHANNEL, options)).text == "yes"

    async def classify(
        self, text: str, labels: Iterable[Label], **options: Unpack[Options]
    ) -> Label:
        choices = () if isinstance(labels, str) else tuple(labels)
        if not choices or not all(checked_text(label, "A label").strip() for label in choices):
            raise UsageError("classify needs a list of labels, none of them blank.")
        started = ChoiceStarted(input=checked_text(text), labels=choices)
        chosen = await self._run(started, CHANNEL, options)
        # The run knows the labels only as they are stored.
        return choices[self._starter.opened.redactor.value(choices).index(chosen.text)]

    async def ask(self, text: str, *, channel: str = "cli", **options: Unpack[Options]) -> Result:
        """A whole agent turn, with skills, preferences, memory and comma commands."""
        return await self._run(TurnStarted(input=checked_text(text)), channel, options)

    async def run(
        self,
        task: str,
        *,
        project: str | PathLike[str] | None = None,
        agent: str | None = None,
        **settings: Unpack[ModelSettings],
    ) -> Result:
        """Runs a tama project, by default the workspace's, from its entry point or `agent`.

        The model settings hold for all its agents.
        """
        task, options = checked_text(task, "The task"), model_options(settings, ModelSettings)
        started, channel = task_for(self._starter.app, task, project=project, agent=agent)
        return await result_of(self._starter.start(started.but(options=options), channel))

    async def resume(
        self,
        run_id: str,
        tools: Tools = (),
        *,
        answer: str | None = None,
        output: type[Any] | None = None,
    ) -> Result:
        """Answers a parked run, or finishes one whose owner died.

        Pass the functions and the `output` that it was started with.
        """
        entries, functions = await self._recorded(run_id, tools)
        state, run_id = RunState.of(entries), entries[0].stream
        given = None if answer is None or state.ended else _answer_to(state, answer, run_id)
        caller = Caller(self._starter.approver, output_type(output), given)
        running = await self._starter.app.runner.resume(run_id, caller, functions)
        if running is None:
            raise TamagoError(f"Run {run_id} has ended, or its owner is still alive.")
        return await result_of(running)

    async def fork(
        self,
        run_id: str,
        at: int | str,
        tools: Tools = (),
        *,
        model: str | None = None,
        output: type[Any] | None = None,
    ) -> Result:
        """Runs a recorded run anew from a step, as `tamago fork` does, with its functions."""
        entries, functions = await self._recorded(run_id, tools)
        model_options({"model": model})
        caller = Caller(self._starter.approver, output_type(output))
        start = await forks(self._starter.app).fork(
            entries, str(at), model=model, functions=functions
        )
        result = await result_of(start(caller))
        return replace(result, text="\n\n".join([result.text, *start.notices]))

    async def close(self) -> None:
        await self._starter.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _run(self, started: StartedWithOptions, channel: str, options: Options) -> Result:
        prepared = await self._starter.prepared(started, options)
        return await result_of(self._starter.start(prepared, channel))

    async def _recorded(self, run_id: str, tools: Tools) -> tuple[list[Entry], Sequence[Tool]]:
        """Gives a run's events and its functions. Raises UsageError if one of those is missing."""
        app, functions = self._starter.app, self._starter.tools.split(tools)[1]
        entries = await app.store.do(lambda: app.log.stream(app.runs.find(run_id).id))
        started = RunState.of(entries).started
        needed = set(started.functions if started else ())
        if missing := sorted(needed - {tool.spec.name for tool in functions}):
            raise UsageError(f"Run {entries[0].stream} needs the tools {', '.join(missing)}.")
        return entries, functions


def _answer_to(state: RunState, answer: str, run_id: str) -> tuple[str, str]:
    """Gives the address of the question that waits, and the answer as the run takes it."""
    if (waiting := open_question(state)) is None:
        raise UsageError(f"Run {run_id} is not waiting for an answer.")
    address, question = waiting
    if (meant := understood(question, checked_text(answer, "The answer"))) is None:
        raise UsageError(f"Answer with one of: {', '.join(question.choices)}.")
    return address, meant


@dataclass(frozen=True)
class AsyncMemory:
    starter: RunStarter

    async def search(
        self, query: str, *, channel: str | None = None, limit: int = 10
    ) -> list[FoundRecord]:
        """The best records first, from one channel or from all."""
        return await search_memory(self.starter.app, query, channel, limit)
