"""A project as a run sees it: read once and recorded, so no later edit affects a replay."""

from typing import Literal

from pydantic import Field

from tamago.domain.agent.setup import Setup
from tamago.domain.engine.events import Effect, Event
from tamago.domain.messages import ModelChoice
from tamago.domain.values import Value

Pattern = Literal[
    "oneshot",
    "react",
    "fsm",
    "parallel",
    "scatter",
    "critic",
    "reflexion",
    "constitutional",
    "chain-of-verification",
    "plan-execute",
    "debate",
    "best-of-n",
    "human",
]

BODY = "AGENT"
"""The name of the prompt in AGENT.md. A step file's prompt has the file's name."""

ANY_KEY = "*"

MOST_REPEATS = 1000
"""The highest `max_iter`, `rounds` or `n`."""


class Prompt(Value):
    """A system prompt with its model and skills: an agent's body, or a step file."""

    name: str
    text: str
    model: ModelChoice
    react: bool = False
    uses: tuple[str, ...] = ()
    max_iter: int = Field(default=10, le=MOST_REPEATS)


class Route(Value):
    """Where a key leads in an FSM. An empty `target` stops the machine."""

    key: str
    target: str = ""


class State(Value):
    """A state of an FSM.

    One without routes is terminal, and one that always goes on has the single route `*`.
    """

    name: str
    routes: tuple[Route, ...] = ()

    def route(self, key: str) -> Route | None:
        matches = (r for word in (key, ANY_KEY) for r in self.routes if same_key(r.key, word))
        return next(matches, None)


class Agent(Value):
    """An agent as its files define it.

    `members` are its workers or debaters, and `count` its rounds, variants or attempts.
    """

    name: str
    pattern: Pattern
    prompts: tuple[Prompt, ...] = ()
    env: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    judge: str = ""
    count: int = Field(default=0, le=MOST_REPEATS)
    initial: str = ""
    states: tuple[State, ...] = ()

    def prompt(self, name: str) -> Prompt:
        return next(prompt for prompt in self.prompts if prompt.name == name)


class Project(Value):
    """The agents that `entry` can reach. `setup` has their skills and tools, and the wording."""

    root: str
    entry: str
    agents: tuple[Agent, ...]
    setup: Setup

    @property
    def models(self) -> list[ModelChoice]:
        return [prompt.model for agent in self.agents for prompt in agent.prompts]

    def agent(self, name: str) -> Agent | None:
        return next((agent for agent in self.agents if agent.name == name), None)


class ProjectRead(Event):
    topic = "project.read/1"
    project: Project


class ReadProject(Effect[ProjectRead]):
    """Reads the workspace's project or, if `agent` is not in it, the config folder's."""

    topic = "project.asked/1"
    step = "project"
    mode = "read"
    agent: str


def same_key(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()
