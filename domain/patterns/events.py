"""What an agent run records. A note's address is its agent's place and then its own step."""

from typing import Literal

from tamago.domain.agent.options import ModelOptions
from tamago.domain.engine.events import Event, Note, RunStarted


class TaskStarted(RunStarted):
    """A run of the project in `workspace`. `breaks` limits `debug` to some agents."""

    topic = "task.started/1"
    workflow = "agent"
    ordered = False
    agent: str
    debug: bool = False
    breaks: tuple[str, ...] = ()
    options: ModelOptions | None = None
    """They hold for every agent, whatever the project's files say."""


class AgentStarted(Note):
    """An agent, or a step of one, has its input: what `start()` returns."""

    topic = "agent.started/1"
    step = "start"
    name: str
    pattern: str
    input: str


class AgentFinished(Note):
    """An agent has called `finish(key, value)`. If it failed, `value` says why."""

    topic = "agent.finished/1"
    step = "finish"
    key: str = ""
    value: str = ""
    status: Literal["finished", "failed", "stopped"] = "finished"


class StateChanged(Note):
    """An FSM's transition. The first has no `source`, and one that stops has no `target`."""

    topic = "state.changed/1"
    step = "transition"
    source: str = ""
    key: str = ""
    target: str = ""


class ProjectTrusted(Event):
    """The user lets their own keys go to a base URL that this project names."""

    topic = "project.trusted/1"
    kept = True
    root: str
    url: str
    revoked: bool = False
