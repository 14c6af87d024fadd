"""What a pattern works with: its agent, its place in the run, and the ways to run what it holds."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tamago.domain.engine.events import RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed, Stopped
from tamago.domain.patterns.debugging import ReviewAgent, is_debugged
from tamago.domain.patterns.events import AgentFinished, AgentStarted
from tamago.domain.patterns.loops import Keys, OneshotLoop, Outcome, ReactLoop
from tamago.domain.patterns.project import Agent, Project
from tamago.domain.patterns.toolkit import AgentToolUse

MAX_BRANCHES = 2000
"""In one fan-out, or in fan-outs within each other multiplied together."""

Workflow = Callable[["Scope", str], Awaitable[Outcome]]


class Branch(NamedTuple):
    """One of several parts that run at once.

    `work` gets a scope at the branch's place, and the input.
    """

    place: str
    work: Workflow
    input: str


@dataclass(frozen=True)
class Scope:
    """What a pattern needs in order to run its agent.

    `keys` are those that an enclosing FSM can route.
    """

    flow: Flow
    agent: Agent
    project: Project
    started: RunStarted
    patterns: Mapping[str, Workflow]
    notices: set[str]
    keys: Keys
    width: int = 1

    def at(self, place: str, keys: Keys | None = None) -> "Scope":
        return replace(self, flow=self.flow.within(place), keys=keys or Keys())

    def say(self, prompt: str, /, **values: object) -> str:
        return self.project.setup.say(prompt, **values)

    def sections(self, titled: Iterable[tuple[str, str]]) -> str:
        parts = (self.say("section", title=title, text=text) for title, text in titled)
        return "\n\n".join(parts) or self.say("no-sections")

    async def run(self, name: str, text: str) -> Outcome:
        """Runs an agent of the project at this place."""
        agent = self.project.agent(name)
        assert agent, "a project is checked when it is read"
        scope, pattern = replace(self, agent=agent), self.patterns[agent.pattern]
        while True:
            started = AgentStarted(name=name, pattern=agent.pattern, input=text)
            outcome = await self._noted(started, lambda: pattern(scope, text))
            if not is_debugged(self.started, name):
                return outcome
            review = ReviewAgent(name=name, key=outcome.key, value=outcome.value)
            if not (await self.flow.perform(review)).retry:
                return outcome

    async def ask(self, name: str, text: str) -> Outcome:
        """Gives the text to one of the agent's prompts, at this place."""
        prompt, setup = self.agent.prompt(name), self.project.setup
        skills = tuple(skill for skill in setup.skills if skill.name in prompt.uses)
        setup = setup.but(model=prompt.model, max_iterations=prompt.max_iter, skills=skills)
        tool_use = AgentToolUse(setup, self.started, self.agent)
        loop = (ReactLoop if prompt.react else OneshotLoop)(tool_use, prompt.text, text, self.keys)
        try:
            return await loop.outcome(self.flow)
        finally:
            self.notices.update(tool_use.notices)

    async def step(self, name: str, text: str) -> Outcome:
        """Does what `ask` does, for a prompt that is one step among several."""
        pattern = "react" if self.agent.prompt(name).react else "oneshot"
        started = AgentStarted(name=self.agent.name, pattern=pattern, input=text)
        return await self._noted(started, lambda: self.ask(name, text))

    async def at_once(self, branches: Sequence[Branch]) -> list[str]:
        """Runs the branches together, and gives each one's value or its error as text.

        It fails only if every branch does.
        """
        width = self.width * len(branches)
        if width > MAX_BRANCHES:
            raise Failed(
                f"{self.agent.name} would make {width:,} branches; the limit is {MAX_BRANCHES:,}."
            )

        def follow(branch: Branch) -> Callable[[Flow], Awaitable[Outcome]]:
            scope = replace(self, keys=Keys(), width=width)
            return lambda flow: branch.work(replace(scope, flow=flow), branch.input)

        results = await self.flow.parallel({branch.place: follow(branch) for branch in branches})
        if results and all(isinstance(result, Failed) for result in results):
            raise Failed(f"Every branch of {self.agent.name} failed. The first: {results[0]}")
        return [
            self.say("branch-failed", error=result) if isinstance(result, Failed) else result.value
            for result in results
        ]

    async def _noted(
        self, started: AgentStarted, work: Callable[[], Awaitable[Outcome]]
    ) -> Outcome:
        self.flow.note(started)
        try:
            outcome = await work()
        except Failed as error:
            self.flow.note(AgentFinished(status="failed", value=str(error)))
            raise
        except Stopped:
            self.flow.note(AgentFinished(status="stopped"))
            raise
        self.flow.note(AgentFinished(key=outcome.key, value=outcome.value))
        return outcome


def agent_named(name: str) -> Workflow:
    return lambda scope, text: scope.run(name, text)


def step_named(name: str) -> Workflow:
    return lambda scope, text: scope.step(name, text)
