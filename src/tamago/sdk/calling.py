"""The calls that an agent and its tapes share: `chat`, `run_tools` and `stream`."""

import asyncio
import json
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, Unpack, overload

from tamago.app import App
from tamago.application.engine.runner import Running
from tamago.application.tools.tool import Tool
from tamago.domain.agent.options import StartedWithOptions
from tamago.domain.agent.sdk_calls import CallStarted
from tamago.domain.engine.events import RunStarted
from tamago.domain.errors import UsageError
from tamago.sdk.approver import Approver
from tamago.sdk.arguments import (
    Options,
    ToolReader,
    Tools,
    checked_text,
    images_of,
    model_options,
    output_type,
)
from tamago.sdk.caller import Caller, StreamReader
from tamago.sdk.results import Result, RunFailed, result_of

T = TypeVar("T")


@dataclass
class RunStarter:
    """Starts the runs of one agent."""

    opened: App
    approver: Approver | None
    tools: ToolReader = field(default_factory=ToolReader)
    closed: bool = False

    @property
    def app(self) -> App:
        if self.closed:
            raise UsageError("This agent is closed.")
        return self.opened

    async def prepared(
        self, started: StartedWithOptions, options: Options, *, yes: bool = False
    ) -> RunStarted:
        chosen, images = model_options(options), await images_of(self.app, options.get("images"))
        return self.app.here(started.but(options=chosen, images=images), yes=yes)

    def start(
        self,
        started: RunStarted,
        channel: str,
        caller: Caller | None = None,
        functions: Sequence[Tool] = (),
    ) -> Running:
        if not started.input.strip():
            raise UsageError("The text is empty.")
        return self.app.runner.start(started, channel, caller or Caller(self.approver), functions)

    async def close(self) -> None:
        self.closed = True
        # Nobody reads a stream that was left open, so nothing should resume its run.
        for each in self.opened.runner.running.values():
            if isinstance(each.run.audience, StreamReader):
                each.run.stop()
        await self.opened.close()


class Calls:
    """Calls on one channel. `kind` is their start, which says whether they remember."""

    def __init__(self, starter: RunStarter, channel: str, kind: type[CallStarted]) -> None:
        self.channel = channel
        self._starter, self._kind = starter, kind

    @overload
    async def chat(
        self, text: str, *, system_prompt: str | None = None, **options: Unpack[Options]
    ) -> str: ...

    @overload
    async def chat(
        self,
        text: str,
        *,
        output: type[T],
        system_prompt: str | None = None,
        **options: Unpack[Options],
    ) -> T: ...

    async def chat(
        self,
        text: str,
        *,
        output: type[Any] | None = None,
        system_prompt: str | None = None,
        **options: Unpack[Options],
    ) -> Any:
        """Asks one question, with no tools. With `output`, gives the answer as that type."""
        result = await self.run_tools(
            text, (), output=output, system_prompt=system_prompt, **options
        )
        if output is not None and result.status != "finished":
            raise RunFailed(result.text, result.run_id)
        return result.text if output is None else result.output

    async def run_tools(
        self,
        text: str,
        tools: Tools,
        *,
        output: type[Any] | None = None,
        system_prompt: str | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Runs the model loop, with these tools only. A typed function is a tool."""
        caller = Caller(self._starter.approver, output_type(output))
        return await result_of(await self._start(text, tools, system_prompt, options, caller))

    async def stream(
        self,
        text: str,
        tools: Tools = (),
        *,
        system_prompt: str | None = None,
        **options: Unpack[Options],
    ) -> AsyncGenerator[str, None]:
        """Yields the model's text as it comes. Closing the stream early stops the run."""
        reader = StreamReader(self._starter.approver)
        running = await self._start(text, tools, system_prompt, options, reader)
        running.ended.add_done_callback(lambda _: reader.pieces.put_nowait(None))
        try:
            while (piece := await reader.pieces.get()) is not None:
                yield piece
        finally:
            if not running.ended.done():
                running.run.stop()
                await asyncio.wait([running.ended])
        if (result := await result_of(running)).status != "finished":
            raise RunFailed(result.text, result.run_id)

    async def _start(
        self, text: str, tools: Tools, system: str | None, options: Options, caller: Caller
    ) -> Running:
        starter = self._starter
        builtin, functions = starter.tools.split(tools)
        schema = caller.output and json.dumps(caller.output.json_schema(), separators=(",", ":"))
        text, system = checked_text(text), checked_text(system or "", "system_prompt")
        call = self._kind(input=text, system=system, tools=builtin, output=schema or "")
        started = await starter.prepared(call, options, yes=starter.approver is None)
        return starter.start(started, self.channel, caller, functions)
