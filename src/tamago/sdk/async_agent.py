"""The SDK for asyncio programs. Every call is a run, which is recorded and can be replayed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from typing import Literal, Self, TypeVar

from tamago.app import App
from tamago.application.ports import Provider
from tamago.application.tools.functions import function_tool
from tamago.application.tools.tool import Tool
from tamago.bootstrap import open_app
from tamago.domain.agent.sdk_calls import CallStarted, ChoiceStarted, TapeCallStarted
from tamago.domain.channels import checked_channel
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunStarted
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.memory.records import FoundRecord
from tamago.sdk.results import Result, result_of
from tamago.settings import Settings
from tamago.wiring.agents import task_for
from tamago.wiring.memory import search_memory

CHANNEL = "sdk"

_ONE_LIST = "Give the tools as one list of functions, such as [weather, *builtin_tools()]."

Label = TypeVar("Label", bound=str)


@dataclass(frozen=True)
class BuiltinTool:
    name: str


Tools = Iterable[BuiltinTool | Callable[..., object]]


def builtin_tools() -> list[BuiltinTool | Callable[..., object]]:
    """The shell and file tools. They work in the workspace and, handed over, never ask."""
    return [BuiltinTool(name) for name in ("bash", "read_file", "write_file")]


class AsyncAgent:
    """Arguments left out come from the settings."""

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
        self._app = open_app(settings, provider=provider)
        self._function_tool = lru_cache(maxsize=256)(function_tool)
        self._closed = False
        self.memory = AsyncMemory(self)

    async def chat(self, text: str, *, system_prompt: str | None = None) -> str:
        """One question, with no tools and no memory."""
        return (await self.run_tools(text, (), system_prompt=system_prompt)).text

    async def run_tools(
        self, text: str, tools: Tools, *, system_prompt: str | None = None
    ) -> Result:
        """The model loop, with these tools only. A typed function is a tool."""
        started = CallStarted(input=text, system=system_prompt or "")
        return await self._call(started, CHANNEL, tools)

    def tape(self, name: str) -> "AsyncTape":
        """A conversation that outlives the process, on the channel `sdk/NAME`."""
        return AsyncTape(self, checked_channel(f"{CHANNEL}/{name}"))

    async def if_(self, text: str, question: str) -> bool:
        started = ChoiceStarted(input=text, question=question, labels=("yes", "no"))
        return (await self._start(started, CHANNEL)).text == "yes"

    async def classify(self, text: str, labels: Iterable[Label]) -> Label:
        choices = () if isinstance(labels, str) else tuple(labels)
        if not choices or not all(label.strip() for label in choices):
            raise UsageError("classify needs a list of labels, none of them blank.")
        chosen = await self._start(ChoiceStarted(input=text, labels=choices), CHANNEL)
        # The run knows the labels only as they are stored.
        return choices[self._app.redactor.value(choices).index(chosen.text)]

    async def ask(self, text: str, *, channel: str = "cli") -> Result:
        """A whole agent turn, with skills, preferences, memory and comma commands."""
        return await self._start(TurnStarted(input=text), channel)

    async def run(
        self, task: str, *, project: str | PathLike[str] | None = None, agent: str | None = None
    ) -> Result:
        """Runs a tama project, by default the workspace's, from its entry point or `agent`."""
        return await self._launch(*task_for(self._open(), task, project=project, agent=agent))

    async def resume(self, run_id: str, tools: Tools = ()) -> Result:
        """Finishes a run whose owner died. Pass the functions that it was started with."""
        app, functions = self._open(), self._split(tools)[1]
        run = await app.store.do(lambda: app.runs.find(run_id))
        needed = {name for started in await app.starts(run) for name in started.functions}
        if missing := sorted(needed - {tool.spec.name for tool in functions}):
            raise UsageError(f"Run {run.id} needs the tools {', '.join(missing)}.")
        running = await app.runner.resume(run.id, functions=functions)
        if running is None:
            raise TamagoError(f"Run {run.id} has ended, or its owner is still alive.")
        return await result_of(running)

    async def close(self) -> None:
        self._closed = True
        await self._app.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _open(self) -> App:
        if self._closed:
            raise UsageError("This agent is closed.")
        return self._app

    async def _call(self, started: CallStarted, channel: str, tools: Tools) -> Result:
        builtin, functions = self._split(tools)
        return await self._start(started.but(tools=builtin), channel, functions, yes=True)

    async def _start(
        self,
        started: RunStarted,
        channel: str,
        functions: Sequence[Tool] = (),
        *,
        yes: bool = False,
    ) -> Result:
        return await self._launch(self._app.here(started, yes=yes), channel, functions)

    async def _launch(
        self, started: RunStarted, channel: str, functions: Sequence[Tool] = ()
    ) -> Result:
        if not started.input.strip():
            raise UsageError("The text is empty.")
        return await result_of(self._open().runner.start(started, channel, functions=functions))

    def _split(self, tools: Tools) -> tuple[tuple[str, ...], list[Tool]]:
        if not isinstance(tools, Iterable):
            raise UsageError(_ONE_LIST)
        given = list(tools)
        if not all(isinstance(tool, BuiltinTool) or callable(tool) for tool in given):
            raise UsageError(_ONE_LIST)
        builtin = tuple(tool.name for tool in given if isinstance(tool, BuiltinTool))
        functions = [self._function_tool(t) for t in given if not isinstance(t, BuiltinTool)]
        names = [*builtin, *(tool.spec.name for tool in functions)]
        if twice := {name for name in names if names.count(name) > 1}:
            raise UsageError(f"Two tools are named {twice.pop()}.")
        return builtin, functions


@dataclass(frozen=True)
class AsyncTape:
    agent: AsyncAgent
    channel: str

    async def chat(self, text: str, *, system_prompt: str | None = None) -> str:
        return (await self.run_tools(text, (), system_prompt=system_prompt)).text

    async def run_tools(
        self, text: str, tools: Tools, *, system_prompt: str | None = None
    ) -> Result:
        started = TapeCallStarted(input=text, system=system_prompt or "")
        return await self.agent._call(started, self.channel, tools)


@dataclass(frozen=True)
class AsyncMemory:
    agent: AsyncAgent

    async def search(
        self, query: str, *, channel: str | None = None, limit: int = 10
    ) -> list[FoundRecord]:
        """The best records first, from one channel or from all."""
        return await search_memory(self.agent._open(), query, channel, limit)
