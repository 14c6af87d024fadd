"""A project's folder: reads agents as they are reached, and checks how they fit together."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from tamago.adapters.mcp.config import read_config
from tamago.adapters.projects.agents import AgentReader
from tamago.adapters.projects.files import MANIFEST, ProjectReader, agent_files, bound_of
from tamago.adapters.projects.keys import check_routes, fixed_keys
from tamago.adapters.projects.manifest import read_manifest
from tamago.adapters.projects.problems import Field, Problem, suggestion
from tamago.adapters.projects.roles import Roles
from tamago.adapters.projects.shapes import SHAPES
from tamago.adapters.projects.skills import Skills
from tamago.adapters.providers.endpoints import role_variable
from tamago.domain.errors import UsageError
from tamago.domain.patterns.project import Agent
from tamago.domain.text import brief

MAX_DEPTH = 32
ENTRY_VARIABLE = "TAMA_ENTRYPOINT_AGENT"


class ProjectFolder:
    """Reads a project, and goes on past a problem. `model` serves roles that have none."""

    def __init__(
        self,
        root: Path,
        environment: Mapping[str, str],
        *,
        model: str,
        config_base: Path,
        trusts: Callable[[str], bool] = lambda url: False,
    ) -> None:
        self.root = root
        self.files = agent_files(root)
        self.agents: dict[str, Agent] = {}
        """Those read so far, each before the ones it holds."""
        self._reader = ProjectReader(root, bound_of(root, config_base))
        self.manifest = read_manifest(self._reader)
        self.roles = Roles(self.manifest, environment, model, trusts)
        self.skills = Skills(self._reader, read_config(config_base, root).skills, environment)
        self._agent_reader = AgentReader(
            self._reader, self.roles, self.skills.need, lambda *need: self._roles.append(need)
        )
        self._roles: list[tuple[str, Field]] = []
        self._heights: dict[str, int] = {}
        self._keys: dict[str, set[str]] = {}
        self._variables: list[tuple[str, Field]] = []

    @property
    def problems(self) -> list[Problem]:
        return sorted(set(self._reader.problems))

    def require_sound(self) -> None:
        """Raises UsageError with every problem so far, if any of them stops a run."""
        if any(problem.level == "fatal" for problem in self.problems):
            lines = [problem.shown(running=True) for problem in self.problems]
            raise UsageError("\n".join([f"The project in {self.root} cannot run.", *lines]))

    def check_environment(self) -> None:
        """Reports missing roles and variables, which only a real run needs."""
        for role, where in self._roles:
            if self.roles.defines(role):
                continue
            fix = f"Add it under [models] in {MANIFEST}, or set {role_variable(role)}."
            if self.roles.has_default:
                where.report(f"The role {role} has no model, so default is used. {fix}", "warning")
            else:
                where.report(f"The role {role} has no model. {fix}")
        for name, where in self._variables:
            if not self.roles.environment.get(name):
                where.report(f"The variable {name} is not set. Export it, or remove it from env.")

    def find(self, name: str) -> str | None:
        """An agent's name as its folder spells it."""
        alike = (each for each in self.files if each.lower() == name.lower())
        return name if name in self.files else next(alike, None)

    def entry(self) -> str:
        """The agent to start when none is named. If that is empty, a problem says why."""
        if name := self.roles.environment.get(ENTRY_VARIABLE, "").strip():
            return name
        field = self.manifest.entrypoint
        if not field.text() and self.manifest.readable:
            field.report('No entrypoint is set. Add entrypoint = "AGENT" under [project].')
        elif field.text() and not self.find(field.text()):
            field.report(self.missing(field.text()))
        return self.find(field.text()) or ""

    def missing(self, name: str) -> str:
        advice = suggestion(name, self.files) or f" Create agents/{brief(name)}/AGENT.md."
        return f"There is no agent named {brief(name)}.{advice}"

    def read_all(self) -> None:
        entry = self.entry() if (self.root / MANIFEST).exists() else ""
        for name in (*filter(self.files.__contains__, [entry]), *self.files):
            self.read(name)
        self.skills.load_all()

    def read(self, name: str, above: tuple[str, ...] = ()) -> int:
        """Reads an agent and all that it can reach, and gives how many levels that makes."""
        if name in self._heights:
            return self._heights[name]
        self._heights[name] = 1
        read = self._reader.read(self.files[name])
        agent = self._agent_reader.read(self.files[name], *read) if read else None
        if read and agent:
            self.agents[name] = agent
            held = [self._hold(each, at, (*above, name)) for each, at in self._held(agent, read[0])]
            self._heights[name] += max(held, default=0)
            self._keys[name] = fixed_keys(agent, self._keys)
            check_routes(agent, read[0], self.agents, self._keys)
            self._variables += read[0]["env"].words()
        return self._heights[name]

    def _held(self, agent: Agent, front: Field) -> Iterator[tuple[str, Field]]:
        shape = SHAPES[agent.pattern]
        for field in shape.fields:
            if field in ("workers", "agents"):
                yield from front[field].words()
            elif field in ("worker", "judge") and front[field].text():
                yield front[field].text(), front[field]
        entries = front["states"].table() if agent.states else {}
        for state in agent.states:
            # A terminal state without an agent is only a marker.
            if state.routes or state.name in self.files or state.name == agent.initial:
                yield state.name, entries[state.name]

    def _hold(self, name: str, where: Field, above: tuple[str, ...]) -> int:
        if name not in self.files:
            where.report(self.missing(name))
        elif name in above:
            loop = " → ".join((*above[above.index(name) :], name))
            where.report(f"{name} contains itself: {loop}. To repeat it, use an FSM's routes.")
        elif len(above) < MAX_DEPTH and len(above) + self.read(name, above) <= MAX_DEPTH:
            return self._heights[name]
        else:
            where.report(f"Agents are nested more than {MAX_DEPTH} deep here. Use fewer levels.")
        return 0
