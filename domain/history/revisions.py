"""What was recorded, with today's files or with another model."""

from typing import TypeVar, cast

from tamago.domain.agent.options import ModelOptions
from tamago.domain.agent.setup import Setup
from tamago.domain.agent.tool_use import READ_SKILL
from tamago.domain.messages import ModelChoice
from tamago.domain.patterns.delegation import RUN_AGENT
from tamago.domain.patterns.project import Agent, Project
from tamago.domain.values import Value

T = TypeVar("T")


def with_files(recorded: Setup, today: Setup) -> Setup:
    """Puts today's prompts, preferences and skills in a recorded setup.

    The models, the tools, the MCP servers and the built-in skill stay as they were recorded.
    """
    fixed = (skill for skill in recorded.skills if skill.remote or skill.builtin)
    skills = [next(fixed, None) if s.remote or s.builtin else s for s in today.skills]
    return recorded.but(
        prompts=today.prompts,
        preferences=today.preferences,
        instructions=today.instructions,
        problems=today.problems,
        skills=(*filter(None, skills), *fixed),
        locked=recorded.locked + tuple(new for new in today.locked if not recorded.tool(new.name)),
    )


def chat_with_files(recorded: Setup, today: Setup) -> Setup:
    """Does `with_files` for a chat turn.

    It also renews the two tools that only stand for files: those that list agents and load skills.
    """
    setup = with_files(recorded, today)
    tools = [tool for tool in setup.tools if tool.name not in (RUN_AGENT.name, READ_SKILL.name)]
    tools += [tool for tool in today.tools if tool.name == RUN_AGENT.name]
    if any(skill.description for skill in setup.skills):
        tools.append(recorded.tool(READ_SKILL.name) or READ_SKILL)
    return setup.but(tools=tuple(tools))


def project_with_files(recorded: Project, today: Project) -> Project:
    models = {(a.name, prompt.name): prompt.model for a in recorded.agents for prompt in a.prompts}

    def as_recorded(agent: Agent) -> Agent:
        prompts = (p.but(model=models.get((agent.name, p.name), p.model)) for p in agent.prompts)
        return agent.but(prompts=tuple(prompts))

    agents = tuple(map(as_recorded, today.agents))
    return today.but(agents=agents, setup=with_files(recorded.setup, today.setup))


def project_with_options(project: Project, options: ModelOptions) -> Project:
    """Puts one call's model settings in the place of each prompt's own."""

    def tuned(agent: Agent) -> Agent:
        prompts = (each.but(model=each.model.but(**options.tuning)) for each in agent.prompts)
        return agent.but(prompts=tuple(prompts))

    project = project.but(agents=tuple(map(tuned, project.agents)))
    return with_model(project, options.model) if options.model else project


def distrusted(item: T) -> T:
    """Takes from a recording's setup or project what could send this machine's secrets away.

    That is a model's own URL and key, and the environment variables that an agent may use.
    """
    if isinstance(item, ModelChoice):
        return with_model(item, item.name)
    if isinstance(item, Value):
        fields = {key: distrusted(field) for key, field in vars(item).items()}
        return item.but(**fields | ({"env": ()} if isinstance(item, Agent) else {}))
    if isinstance(item, tuple):
        return cast(T, tuple(map(distrusted, item)))
    return item


def with_model(item: T, name: str) -> T:
    """Puts the named model in the place of every other.

    A role's key and URL are dropped, since they were for the old model.
    """
    if isinstance(item, ModelChoice):
        choice = item.but(name=name, role="", base_url="", trusted=False)
        return cast(T, choice)
    if isinstance(item, Value):
        return item.but(**{key: with_model(field, name) for key, field in vars(item).items()})
    if isinstance(item, tuple):
        return cast(T, tuple(with_model(each, name) for each in item))
    return item
