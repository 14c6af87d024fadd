"""Requests to a model and its answers, in no provider's format."""

from typing import Annotated, Literal

from pydantic import Field

from tamago.domain.tools import Image as Image
from tamago.domain.tools import ToolSpec as ToolSpec
from tamago.domain.values import Value


class ToolCall(Value):
    """A model's call of a tool. `arguments` is the JSON text that it wrote."""

    id: str
    name: str
    arguments: str = "{}"


class Native(Value):
    """What a provider wants back besides text and calls, as JSON, for that `model` only."""

    model: str
    data: str


class UserMessage(Value):
    """A person's message. Tamago's `note` is kept apart, so the text is stored only once."""

    role: Literal["user"] = "user"
    text: str
    note: str = ""
    images: tuple[Image, ...] = ()

    def noted(self, *notes: str) -> "UserMessage":
        """Gives the message with more notes after its own."""
        return self.but(note="\n".join(filter(None, [self.note, *notes])))

    @property
    def content(self) -> str:
        return f"{self.text}\n\n{self.note}" if self.note else self.text


class AssistantMessage(Value):
    role: Literal["assistant"] = "assistant"
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    native: Native | None = None

    @property
    def ends_group(self) -> bool:
        """A reply ends a turn."""
        return not self.calls


class ToolMessage(Value):
    role: Literal["tool"] = "tool"
    call_id: str
    text: str
    images: tuple[Image, ...] = ()


Message = Annotated[UserMessage | AssistantMessage | ToolMessage, Field(discriminator="role")]


class ModelChoice(Value):
    """A model, named `provider:model`, and how to ask it. It never holds a key.

    A `base_url` gets only the key set for its `role`, unless the user has `trusted` it.
    """

    name: str
    temperature: float | None = None
    max_tokens: int | None = None
    role: str = ""
    base_url: str = ""
    trusted: bool = False
    effort: str = ""
    """How hard the model is to reason, from `none` to `max`. Empty leaves it to the model."""


class Request(Value):
    """What a model is sent. The next turn repeats `history`, and `messages` are this run's own."""

    model: ModelChoice
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    history: tuple[Message, ...] = ()
    messages: tuple[Message, ...] = ()

    @property
    def conversation(self) -> tuple[Message, ...]:
        return self.history + self.messages

    @property
    def has_images(self) -> bool:
        return any(each.role != "assistant" and each.images for each in self.conversation)


class Usage(Value):
    """Tokens. `input` includes those read from and written to the provider's cache."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_written: int = 0


class Answer(Value):
    """A model's answer. It is `truncated` if the output limit cut it off."""

    message: AssistantMessage
    usage: Usage = Usage()
    truncated: bool = False
    notices: tuple[str, ...] = ()
    """Lines for the user on what the provider refused and was asked without."""
