"""Everything configured that shapes a run's requests. It is recorded, so edits spare replay."""

from string import Template

from tamago.domain.engine.events import Effect, Event
from tamago.domain.errors import Failed
from tamago.domain.messages import ModelChoice, ToolSpec
from tamago.domain.values import Value


class Document(Value):
    name: str
    text: str


class Skill(Value):
    """A skill without a description goes whole into the prompt; others wait for `read_skill`.

    Reading it unlocks its `tools`. A `remote` one has no body: the `read_skill` tool fetches it.
    A `learned` one was drafted in an owner's chat, and so is kept from guests.
    """

    name: str
    body: str = ""
    description: str = ""
    uri: str = ""
    folder: str = ""
    tools: tuple[str, ...] = ()
    remote: bool = False
    builtin: bool = False
    learned: bool = False


class Window(Value):
    """The tokens that a model's context holds, as its server reports them."""

    model: str
    tokens: int


class Setup(Value):
    """A run's model, prompts, skills and tools. `locked` tools wait for a skill to unlock them."""

    shared = True

    model: ModelChoice
    fallbacks: tuple[ModelChoice, ...] = ()
    window: Window | None = None
    max_iterations: int = 10
    max_loops: int = 1
    """How many loops of `max_iterations` model calls a chat turn may take."""
    context_tokens: int = 0
    """The working budget of a request. With 0 nothing is cleared, and no transcript is kept."""
    summarizes: bool = False
    """Whether a chat keeps a running summary of what leaves its window."""
    max_retries: int = 2
    prompts: tuple[Document, ...] = ()
    preferences: tuple[Document, ...] = ()
    instructions: str = ""
    """The text of the workspace's AGENTS.md."""
    skills: tuple[Skill, ...] = ()
    tools: tuple[ToolSpec, ...] = ()
    locked: tuple[ToolSpec, ...] = ()
    problems: tuple[str, ...] = ()
    """Files that could not be loaded, and why."""

    def say(self, prompt: str, /, **values: object) -> str:
        """Gives a built-in prompt with its `$names` filled in."""
        for document in self.prompts:
            if document.name == prompt:
                return Template(document.text).safe_substitute(values)
        raise Failed(f"This run began under a release that had no prompt named {prompt}.")

    def tool(self, name: str) -> ToolSpec | None:
        return next((spec for spec in self.tools + self.locked if spec.name == name), None)


class SetupRead(Event):
    topic = "setup.read/1"
    setup: Setup


class ReadSetup(Effect[SetupRead]):
    """A `bare` setup has no skills or preferences, and only `tools` and the run's functions."""

    topic = "setup.asked/1"
    step = "setup"
    mode = "read"
    bare: bool = False
    tools: tuple[str, ...] = ()


SMALL_WINDOW = 8192
"""Tokens. Models with no more than this are weak, and call whatever they are offered."""


def for_window(setup: Setup, window: Window) -> Setup:
    """Notes a model's window. A small one goes without the tools that it can best spare."""
    # An SDK call has no built-in skill, and its own function may be named `delegate`.
    if window.tokens > SMALL_WINDOW or not any(skill.builtin for skill in setup.skills):
        return setup.but(window=window)
    skills = tuple(skill for skill in setup.skills if not skill.builtin)
    # The loop offers `reopen` as soon as there is a stub.
    spared = {"delegate", "reopen"}
    if not any(skill.description for skill in skills):
        spared.add("read_skill")
    tools = tuple(tool for tool in setup.tools if tool.name not in spared)
    return setup.but(window=window, skills=skills, tools=tools)
