"""The SDK for programs that block. Its methods are those of AsyncAgent."""

from os import PathLike
from typing import Literal, Self

from tamago.application.ports import Provider
from tamago.sdk.async_agent import AsyncAgent, AsyncMemory, AsyncTape
from tamago.sdk.blocking import Blocking, Portal, blocking


class Tape(Blocking[AsyncTape]):
    chat = blocking(AsyncTape.chat)
    run_tools = blocking(AsyncTape.run_tools)


class Memory(Blocking[AsyncMemory]):
    search = blocking(AsyncMemory.search)


class Agent(Blocking[AsyncAgent]):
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
        agent = AsyncAgent(
            model,
            api_key=api_key,
            api_base=api_base,
            max_retries=max_retries,
            max_iterations=max_iterations,
            config_base=config_base,
            workspace=workspace,
            approval=approval,
            provider=provider,
        )
        super().__init__(agent, Portal())
        self.memory = Memory(agent.memory, self._portal)

    chat = blocking(AsyncAgent.chat)
    run_tools = blocking(AsyncAgent.run_tools)
    if_ = blocking(AsyncAgent.if_)
    classify = blocking(AsyncAgent.classify)
    ask = blocking(AsyncAgent.ask)
    run = blocking(AsyncAgent.run)
    resume = blocking(AsyncAgent.resume)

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
