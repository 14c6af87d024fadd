"""A workflow's only way to the world, and the addresses of its steps."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Protocol, TypeVar, assert_never, cast

from tamago.domain.engine.events import Effect, Event, Note, StepInterrupted
from tamago.domain.errors import Failed, OutcomeUnknown, Stopped

R = TypeVar("R", bound=Event)
T = TypeVar("T")


class Driver(Protocol):
    """What the runner does for a workflow."""

    async def perform(self, address: str, effect: Effect[Event]) -> Event: ...

    def note(self, address: str, note: Note) -> None: ...

    async def gather(self, branches: Sequence[Callable[[], Awaitable[T]]]) -> list[T]: ...


class Flow:
    """One place in a run. Steps are numbered within their place, whatever other branches do."""

    def __init__(
        self, driver: Driver, version: int, path: str = "", counts: Counter[str] | None = None
    ) -> None:
        self._driver = driver
        self._version = version
        self._counts = Counter[str]() if counts is None else counts
        self.path = path

    def since(self, version: int) -> bool:
        """Tells whether the run began under this version of the workflows, or a later one."""
        return self._version >= version

    async def perform(self, effect: Effect[R]) -> R:
        """Gives the effect's result. Raises Stopped, OutcomeUnknown or Failed if it has none."""
        result = await self._driver.perform(self._next(effect.step), effect)
        if not isinstance(result, StepInterrupted):
            return cast(R, result)
        match result.cause:
            case "stopped":
                raise Stopped
            case "unknown":
                raise OutcomeUnknown(result.detail)
            case "failed":
                raise Failed(result.detail)
            case _:
                assert_never(result.cause)

    def note(self, note: Note) -> None:
        self._driver.note(self._next(note.step), note)

    def within(self, name: str) -> "Flow":
        return Flow(self._driver, self._version, self._below(name), self._counts)

    def after(self, step: str) -> "Flow":
        """Gives the place below the latest step of a kind, for what that step asked for."""
        return self.within(f"{step}[{self._counts[self._below(step)]}]")

    async def parallel(
        self, branches: Mapping[str, Callable[["Flow"], Awaitable[T]]]
    ) -> list[T | Failed]:
        """Runs each branch at its own place. Results keep the order given, failures included."""

        async def settle(name: str) -> T | Failed | Stopped:
            try:
                return await branches[name](self.within(name))
            except (Failed, Stopped) as error:
                return error

        settled = await self._driver.gather([partial(settle, name) for name in branches])
        results = [result for result in settled if not isinstance(result, Stopped)]
        if len(results) < len(settled):
            raise Stopped
        return results

    def _below(self, name: str) -> str:
        return f"{self.path}/{name}" if self.path else name

    def _next(self, step: str) -> str:
        name = self._below(step)
        self._counts[name] += 1
        return f"{name}[{self._counts[name]}]"
