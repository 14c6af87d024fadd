"""The one way a workflow runs, whether live, resumed, forked or replayed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol, TypeVar

from tamago.application.ports import Duplicate
from tamago.domain.engine.events import Effect, Event, Note, RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.engine.run_state import RunState, Step
from tamago.domain.engine.workflows import Workflows
from tamago.domain.errors import Failed, Stopped, StoreError

T = TypeVar("T")


class Halt(Exception):
    """Leaves a workflow without giving it a result."""


class OffRecord(Halt):
    """The workflow has gone past a recorded step without taking it."""

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.address = address


class World(Protocol):
    """The part in which the uses differ: the live run acts, and replay only compares."""

    def check(self, address: str, step: Step, asked: Event) -> None:
        """Compares today's effect or note with a recorded step.

        It may halt, or swap the step's result.
        """

    async def perform(self, address: str, effect: Effect[Event], begun: Event | None) -> Event:
        """Performs an effect that has no recorded result.

        `begun` is its intent, if that was recorded.
        """

    def note(self, address: str, note: Note) -> None:
        """Takes a note that is not recorded yet."""

    async def save(self) -> None:
        """Makes a branch's last result durable, since no later intent of that branch will."""


class Execution:
    """Runs a workflow. It hands back the recorded steps, and leaves the others to its world."""

    def __init__(self, state: RunState, world: World, workflows: Workflows) -> None:
        self._workflows = workflows
        self._world = world
        self._unvisited = dict(state.steps)
        self._forks = 0
        self.crash: Exception | None = None
        """The bug that ended the workflow, if one did."""

    async def run(self, started: RunStarted) -> RunEnded:
        try:
            workflow = self._workflows[type(started)]
            ended = await workflow.function(Flow(self, started.version), started)
        except (Stopped, Failed) as error:
            ended = RunEnded.by(error)
        except (Halt, StoreError, Duplicate):
            raise
        except Exception as error:
            self.crash = error
            return RunEnded(status="failed", output=f"Tamago has a bug: {error!r}")
        self._require_none_skipped()
        return ended

    async def perform(self, address: str, effect: Effect[Event]) -> Event:
        step = self._visit(address, effect)
        if step and step.result is not None:
            return step.result
        return await self._world.perform(address, effect, step.intent if step else None)

    def note(self, address: str, note: Note) -> None:
        if self._visit(address, note) is None:
            self._world.note(address, note)

    async def gather(self, branches: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
        async def follow(branch: Callable[[], Awaitable[T]]) -> T:
            result = await branch()
            await self._world.save()
            return result

        # Even when one halts, the others go on: cutting them off would lose their outcomes.
        self._forks += 1
        tasks = [asyncio.ensure_future(follow(branch)) for branch in branches]
        await asyncio.gather(*tasks, return_exceptions=True)
        self._forks -= 1
        return [task.result() for task in tasks]

    def _visit(self, address: str, asked: Event) -> Step | None:
        step = self._unvisited.pop(address, None)
        if step:
            self._world.check(address, step, asked)
        elif not self._forks:
            self._require_none_skipped()
        return step

    def _require_none_skipped(self) -> None:
        for address in self._unvisited:
            raise OffRecord(address)
