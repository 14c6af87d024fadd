"""Reads one agent's folder: AGENT.md and its step files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tamago.adapters.projects.files import ProjectReader, file_in
from tamago.adapters.projects.machines import read_states
from tamago.adapters.projects.manifest import ModelFields, model_fields
from tamago.adapters.projects.problems import Field, suggestion
from tamago.adapters.projects.roles import Roles
from tamago.adapters.projects.shapes import EXAMPLES, SHAPES
from tamago.domain.patterns.project import BODY, MOST_REPEATS, Agent, Pattern, Prompt

_COMMON = ("name", "description", "version", "pattern", "max_iter", "env", "call")
_CUSTOMARY = ("license", "metadata", "author", "tags")

USUAL_MAX_ITER = 10
USUAL_ATTEMPTS = 4


class CallFields(NamedTuple):
    """What a file's front matter says about calling the model."""

    model: ModelFields
    uses: list[str]
    max_iter: int | None


@dataclass(frozen=True)
class AgentReader:
    """Reads agents, and reports each skill and role that they need, with where it is named."""

    reader: ProjectReader
    roles: Roles
    need_skill: Callable[[str, Field], None]
    need_role: Callable[[str, Field], None]

    def read(self, path: Path, front: Field, body: str) -> Agent | None:
        """Gives the agent, or None if its pattern is unknown, since all else depends on that."""
        pattern, name = _pattern(front), path.parent.name
        if pattern is None:
            return None
        shape = SHAPES[pattern]
        front.allow_only((*_COMMON, *shape.fields, *_CUSTOMARY))
        for field in shape.fields:
            if not (front[field].table() if field == "states" else front[field].words()):
                front["pattern"].report(f"{pattern} needs {field}. Add `{EXAMPLES[field]}`.")
        if front["name"].text() not in ("", name):
            front["name"].report(f"Agents go by their folder's name. Write {name} here.", "warning")
        agent = Agent(
            name=name,
            pattern=pattern,
            prompts=self._prompts(pattern, path.parent, front, body),
            env=tuple(variable for variable, _ in front["env"].words()),
        )
        return _with_own_fields(agent, front)

    def _prompts(
        self, pattern: Pattern, folder: Path, front: Field, body: str
    ) -> tuple[Prompt, ...]:
        shape, call = SHAPES[pattern], self._call(front)
        prompts = []
        if shape.body:
            prompts.append(self._prompt(BODY, body, call, react=shape.body == "react"))
        for step in shape.steps:
            path = file_in(folder, f"{step}.md")
            missing = f"{pattern} needs {step}.md. Create it beside this file."
            if path is None and step == "act" and body:
                # Some published reflexion agents keep their prompt in the body.
                front["pattern"].report(missing, "error")
                prompts.append(self._prompt(step, body, call._replace(max_iter=None), react=True))
            elif path is None and step == "reduce" and body:
                text = "There is no reduce.md, so the body also joins the results. Create one."
                front["pattern"].report(text, "warning")
                prompts.append(self._prompt(step, body, call, react=True))
            elif path is None:
                front["pattern"].report(missing)
            elif read := self.reader.read(path):
                prompts.append(self._step(step, *read, agent=call))
        if call.uses and not any(prompt.react for prompt in prompts):
            text = "Only react prompts can use skills, and this agent has none. Remove uses."
            front["call"]["uses"].report(text, "warning")
        return tuple(prompts)

    def _step(self, name: str, front: Field, text: str, *, agent: CallFields) -> Prompt:
        own = self._call(front)
        # A human agent's second phase is like its first: react, and with the same limit.
        resumes = name == "resume"
        call = CallFields(
            _inherited(own.model, agent.model),
            agent.uses + own.uses,
            own.max_iter or (agent.max_iter if resumes else None),
        )
        return self._prompt(name, text, call, react=_is_react(front) or bool(own.uses) or resumes)

    def _prompt(self, name: str, text: str, call: CallFields, *, react: bool) -> Prompt:
        role = call.model.role or ("thinker" if react else "worker")
        return Prompt(
            name=name,
            text=text,
            model=self.roles.resolve(replace(call.model, role=role)),
            react=react,
            uses=tuple(dict.fromkeys(call.uses)) if react else (),
            max_iter=call.max_iter or USUAL_MAX_ITER,
        )

    def _call(self, front: Field) -> CallFields:
        call = front["call"]
        call.allow_only(("model", "uses", "max_iter"))
        table = call["model"]
        table.allow_only(("role", "name", "temperature", "max_tokens"))
        model = replace(model_fields(table), role=table["role"].text())
        if model.role and not model.name:
            self.need_role(model.role, table["role"])
        for name, item in call["uses"].words():
            self.need_skill(name, item)
        return CallFields(model, [name for name, _ in call["uses"].words()], _limit(front))


def _pattern(front: Field) -> Pattern | None:
    word = front["pattern"].text()
    for pattern in SHAPES:
        if pattern == word.lower().replace("_", "-"):
            return pattern
    fault = f"There is no pattern {word}." if word else "The front matter needs a pattern."
    advice = suggestion(word, SHAPES) or f" Write `pattern:` and one of {', '.join(SHAPES)}."
    front["pattern"].report(fault + advice)
    return None


def _is_react(step: Field) -> bool:
    step.allow_only(("pattern", "call", "max_iter", "name", "description", "version"))
    pattern = step["pattern"].text().lower()
    if pattern not in ("", "oneshot", "react"):
        step["pattern"].report(f"A step cannot be {pattern}. Write oneshot or react.")
    return pattern == "react"


def _limit(front: Field) -> int | None:
    limits = (front["max_iter"], front["call"]["max_iter"])
    return next(filter(None, [field.whole(1, MOST_REPEATS) for field in limits]), None)


def _inherited(step: ModelFields, agent: ModelFields) -> ModelFields:
    chooser = step if step.name or step.role else agent
    return replace(
        chooser,
        temperature=agent.temperature if step.temperature is None else step.temperature,
        max_tokens=step.max_tokens or agent.max_tokens,
    )


def _with_own_fields(agent: Agent, front: Field) -> Agent:
    def names(field: str) -> tuple[str, ...]:
        return tuple(name for name, _ in front[field].words())

    match agent.pattern:
        case "fsm":
            return agent.but(initial=front["initial"].text(), states=read_states(front))
        case "parallel":
            return agent.but(members=names("workers"))
        case "scatter":
            return agent.but(members=(front["worker"].text(),))
        case "reflexion":
            return agent.but(count=_limit(front) or USUAL_ATTEMPTS)
        case "best-of-n":
            return agent.but(count=front["n"].whole(1, MOST_REPEATS) or 1)
        case "debate":
            rounds = front["rounds"].whole(1, MOST_REPEATS) or 1
            return agent.but(members=names("agents"), judge=front["judge"].text(), count=rounds)
    return agent
