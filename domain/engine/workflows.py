"""What the runner knows of a workflow, and the versions that let workflows change."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.engine.flow import Flow

S = TypeVar("S", bound=RunStarted)

VERSION = 3
"""The version that new runs record. One number serves all workflows, since they share code.

A release that changes any workflow's steps raises it once, and guards each change with
`if flow.since(N)`. Older runs then replay, resume and fork with the steps that they had.
Version 1 is that of releases 0.1 and 0.2.
"""


@dataclass(frozen=True)
class Workflow(Generic[S]):
    """A workflow's function, with the class of the event that starts it."""

    started: type[S]
    function: Callable[[Flow, S], Awaitable[RunEnded]]


Workflows = Mapping[type[RunStarted], Workflow[RunStarted]]
"""The table of workflows, by the class of their first event."""


def workflow(
    started: type[S], function: Callable[[Flow, S], Awaitable[RunEnded]]
) -> Workflow[RunStarted]:
    """Makes a row for the table of workflows, and checks that the function fits its first event."""
    return cast(Workflow[RunStarted], Workflow(started, function))
