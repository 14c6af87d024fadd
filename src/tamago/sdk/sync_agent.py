"""The SDK for programs that block. Its methods are those of AsyncAgent."""

from collections.abc import Generator
from os import PathLike
from typing import Any, Literal, Self, TypeVar, Unpack, overload

from tamago.application.ports import Provider
from tamago.sdk.approver import Approve
from tamago.sdk.arguments import Options, Tools
from tamago.sdk.async_agent import AsyncAgent, AsyncMemory, AsyncTape
from tamago.sdk.blocking import Blocking, Portal, blocking
from tamago.sdk.calling import Calls

T = TypeVar("T")
C = TypeVar("C", bound=Calls)


class _Calls(Blocking[C]):
    @overload
    def chat(
        self, text: str, *, system_prompt: str | None = None, **options: Unpack[Options]
    ) -> str: ...

    @overload
    def chat(
        self,
        text: str,
        *,
        output: type[T],
        system_prompt: str | None = None,
        **options: Unpack[Options],
    ) -> T: ...

    def chat(self, text: str, **options: Any) -> Any:
        """Asks one question, with no tools. With `output`, gives the answer as that type."""
        return self._portal.wait(self._inner.chat(text, **options))

    def stream(
        self,
        text: str,
        tools: Tools = (),
        *,
        system_prompt: str | None = None,
        **options: Unpack[Options],
    ) -> Generator[str, None, None]:
        """Yields the model's text as it comes. Leaving the loop early stops the run."""
        pieces = self._inner.stream(text, tools, system_prompt=system_prompt, **options)
        return self._portal.each(pieces)


class Tape(_Calls[AsyncTape]):
    run_tools = blocking(AsyncTape.run_tools)


class Memory(Blocking[AsyncMemory]):
    search = blocking(AsyncMemory.search)


class Agent(_Calls[AsyncAgent]):
    """An agent whose calls block. Arguments left out come from the settings."""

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
        agent = AsyncAgent(
            model,
            api_key=api_key,
            api_base=api_base,
            max_retries=max_retries,
            max_iterations=max_iterations,
            config_base=config_base,
            workspace=workspace,
            approval=approval,
            approve=approve,
            provider=provider,
        )
        super().__init__(agent, Portal())
        self.memory = Memory(agent.memory, self._portal)

    run_tools = blocking(AsyncAgent.run_tools)
    if_ = blocking(AsyncAgent.if_)
    classify = blocking(AsyncAgent.classify)
    ask = blocking(AsyncAgent.ask)
    run = blocking(AsyncAgent.run)
    resume = blocking(AsyncAgent.resume)
    fork = blocking(AsyncAgent.fork)

    def tape(self, name: str) -> Tape:
        """A conversation that outlives the process, on the channel `sdk/NAME`."""
        return Tape(self._inner.tape(name), self._portal)

    def close(self) -> None:
        if not self._portal.closed:
            self._portal.wait(self._inner.close())
            self._portal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
