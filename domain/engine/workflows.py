"""What the runner knows of a workflow."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.engine.flow import Flow

S = TypeVar("S", bound=RunStarted)


@dataclass(frozen=True)
class Workflow(Generic[S]):
    """Raise `version` when unfinished runs of the last release would no longer fit their steps."""

    started: type[S]
    function: Callable[[Flow, S], Awaitable[RunEnded]]
    version: int = 1


def workflow(
    started: type[S], function: Callable[[Flow, S], Awaitable[RunEnded]], version: int = 1
) -> Workflow[RunStarted]:
    """A row for the table of workflows, once its function is known to fit its first event."""
    return cast(Workflow[RunStarted], Workflow(started, function, version))
