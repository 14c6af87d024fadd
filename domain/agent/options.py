"""What a program may add to one call: images, model settings, and the shape of the answer."""

import re
from typing import Annotated, Literal

from pydantic import Field

from tamago.domain.agent.setup import Setup
from tamago.domain.engine.events import Effect, Event, RunStarted
from tamago.domain.messages import Image, UserMessage
from tamago.domain.values import Value

_FENCED = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)


class ModelOptions(Value):
    """One call's model settings. Each that is None leaves the usual value in force."""

    model: str | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None

    @property
    def tuning(self) -> dict[str, object]:
        """The fields of a `ModelChoice` that are set here, but for the model's name."""
        return self.model_dump(exclude_none=True, exclude={"model"})


class StartedWithOptions(RunStarted):
    """The start of a run that the SDK can begin."""

    images: tuple[Image, ...] = ()
    options: ModelOptions | None = None

    @property
    def message(self) -> UserMessage:
        return UserMessage(text=self.input, images=self.images)


class OutputChecked(Event):
    """The caller's verdict on an answer. `problem` is empty if it has the right shape."""

    topic = "output.checked/1"
    problem: str = ""


class CheckOutput(Effect[OutputChecked]):
    """Has the caller validate an answer. It is a step, so that a replay needs none of its code."""

    topic = "output.offered/1"
    step = "output"
    mode = "read"
    text: str


def with_options(setup: Setup, started: RunStarted) -> Setup:
    if not (isinstance(started, StartedWithOptions) and started.options):
        return setup
    name, given = started.options.model or setup.model.name, started.options.tuning
    return setup.but(
        model=setup.model.but(name=name, **given),
        fallbacks=tuple(each.but(**given) for each in setup.fallbacks if each.name != name),
    )


def json_within(reply: str) -> str:
    """Gives the JSON in a reply, without the code fence or the words that a model put around it."""
    text = reply.strip()
    if text.startswith('"'):
        return text
    if fenced := _FENCED.search(text):
        return fenced[1].strip()
    found = re.search(r"[{\[]", text)
    end = max(text.rfind("}"), text.rfind("]"))
    return text[found.start() : end + 1] if found and end > found.start() else text
